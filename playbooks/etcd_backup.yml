---
- name: Back up etcd
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Save a snapshot of each etcd cluster in the state store
      slipway.cluster.etcd_backup:
      register: etcd_backup_result

    - name: Hand the result to a workflow's later jobs
      ansible.builtin.set_stats:
        aggregate: false
        data:
          slipway_etcd_backup_result:
            cluster: "{{ etcd_backup_result.cluster }}"
            backups: "{{ etcd_backup_result.backups }}"
