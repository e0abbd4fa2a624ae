---
- name: Plan the cluster
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Read the manifest and write the plan
      slipway.cluster.plan:
      register: plan_result

    - name: Hand the result to a workflow's later jobs
      ansible.builtin.set_stats:
        aggregate: false
        data:
          slipway_plan_result:
            cluster: "{{ plan_result.cluster }}"
            digest: "{{ plan_result.digest }}"
            changes: "{{ plan_result.changes }}"
