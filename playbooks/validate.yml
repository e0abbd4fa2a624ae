---
- name: Validate the cluster
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Wait until the cluster is usable
      slipway.cluster.validate:
