---
- name: Once no machine needs the old paths, close them
  slipway.cluster.apply:
    converged: "{{ site_converged }}"
  register: site_closed

- name: Note the members whose config has changed again
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: site_outdated
  vars:
    site_group: "{{ hostvars[item].slipway_instance_group }}"
  loop: "{{ groups.site_control_plane | default([]) }}"
  when: site_closed.nodes[site_group].kube_env != site_cloud.nodes[site_group].kube_env
  changed_when: false
