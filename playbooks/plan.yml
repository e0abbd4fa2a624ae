---
- name: Plan the cluster
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Read the manifest and write the plan
      slipway.cluster.plan:
