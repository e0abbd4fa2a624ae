---
- name: Smoke-test the cluster
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Try a running cluster as its users would
      slipway.cluster.smoke:
