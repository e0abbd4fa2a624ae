---
- name: Destroy the cluster
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: List what the cluster owns and, once confirmed, delete it
      slipway.cluster.destroy:
      register: destroy_result

    - name: Hand the result to a workflow's later jobs
      ansible.builtin.set_stats:
        aggregate: false
        data:
          slipway_destroy_result:
            cluster: "{{ destroy_result.cluster }}"
            changes: "{{ destroy_result.changes }}"
            kept_volumes: "{{ destroy_result.kept_volumes }}"
