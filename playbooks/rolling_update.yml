---
- name: Bring every machine up to date, a few at a time
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Update the machines
      ansible.builtin.import_tasks: tasks/roll.yml

    - name: Release the lock
      slipway.cluster.unlock:

    - name: Wait until the cluster is usable
      slipway.cluster.validate:
      when: not (ansible_check_mode or roll_round.cloud_only)
      tags: [validate]
