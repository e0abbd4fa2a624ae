---
- name: Validate the cluster
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Wait until the cluster is usable
      slipway.cluster.validate:
      register: validate_result

    - name: Hand the result to a workflow's later jobs
      ansible.builtin.set_stats:
        aggregate: false
        data:
          slipway_validate_result:
            cluster: "{{ validate_result.cluster }}"
            nodes: "{{ validate_result.nodes }}"
