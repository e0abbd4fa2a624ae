---
- name: Destroy the cluster
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: List what the cluster owns and, once confirmed, delete it
      slipway.cluster.destroy:
