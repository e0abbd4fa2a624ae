---
- name: Get ready for the workers
  when: roll_round.unfinished
  block:
    # If the API endpoints change, both the old and the new ones are open now.
    - name: Write the kubeconfig
      slipway.cluster.kubeconfig:
      when: not (roll_round.cloud_only or roll_round.awaits_restore)

    # A group of this run's own, so that no other cluster in the inventory can get this one's config.
    - name: Add the workers that are due
      ansible.builtin.add_host: "{{ site_host | combine({'groups': 'site_node'}) }}"  # noqa: args[module]
      vars:
        site_host: "{{ roll_round.hosts | selectattr('name', 'eq', item) | first | default({'name': item}) }}"
      loop: "{{ roll_round.worker_steps | map(attribute='machines') | flatten }}"
      changed_when: false
