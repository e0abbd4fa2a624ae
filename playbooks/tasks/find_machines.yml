---
- name: Find the machines
  slipway.cluster.discover:
  register: site_machines
  when: not site_cloud.cloud_only

# Groups of this run's own, so that no other cluster in the inventory can get this one's config.
- name: Add the machines that SSH reaches
  ansible.builtin.add_host: "{{ item | combine({'groups': site_groups[item.slipway_role]}) }}"  # noqa: args[module]
  vars:
    site_groups:
      control_plane: site_control_plane
      api_server: site_control_plane
      node: site_node
      bastion: site_bastion
  loop: "{{ site_machines.hosts | default([]) | selectattr('slipway_reachable') }}"
  loop_control:
    label: "{{ item.name }} ({{ item.slipway_instance_group }})"
  changed_when: false
