---
- name: Back up etcd
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Save a snapshot of each etcd cluster in the state store
      slipway.cluster.etcd_backup:
