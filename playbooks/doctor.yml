---
- name: Diagnose the cluster
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Prove every flow over the live cloud
      slipway.cluster.doctor:
