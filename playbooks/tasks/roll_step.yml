---
- name: Begin to {{ roll_step.summary }}
  slipway.cluster.rolling_update:
    begin: "{{ roll_step }}"
  register: roll_begun

- name: Add the new machines that SSH reaches
  ansible.builtin.add_host: "{{ item | combine({'groups': 'roll_hosts'}) }}"  # noqa: args[module]
  loop: "{{ roll_begun.hosts | selectattr('name', 'in', roll_begun.due) }}"
  loop_control:
    label: "{{ item.name }} ({{ item.slipway_instance_group }})"
  changed_when: false

- name: Run the role on each
  ansible.builtin.include_role:
    name: "slipway.cluster.{{ 'worker' if roll_is_worker else 'control_plane' }}"
    apply:
      delegate_to: "{{ roll_host }}"
      delegate_facts: true
      become: true
  vars:
    roll_is_outside: "{{ roll_host in groups.slipway_machines | default([]) }}"
    roll_is_worker: "{{ roll_is_outside or hostvars[roll_host].slipway_role == 'node' }}"
    roll_machine:
      name: "{{ roll_host }}"
      address: >-
        {{ hostvars[roll_host].slipway_address | default(hostvars[roll_host].ansible_host) | default(roll_host) }}
    control_plane_node: "{{ roll_round.nodes[roll_step.group] }}"
    control_plane_timeout: "{{ roll_round.timeout }}"
    control_plane_drained: "{{ roll_step.remedy == 'drain_and_update' }}"
    worker_node: "{{ roll_round.nodes[roll_step.group] }}"
    worker_timeout: "{{ roll_round.timeout }}"
    worker_drained: "{{ roll_step.remedy == 'drain_and_update' }}"
    worker_machine: "{{ roll_machine if roll_is_outside else {} }}"
  loop: "{{ roll_begun.due | select('in', groups.roll_hosts | default([]) + groups.slipway_machines | default([])) }}"
  loop_control:
    loop_var: roll_host
  when: roll_step.group in roll_round.nodes

- name: Put the machines into service, and validate
  slipway.cluster.rolling_update:
    finish: "{{ roll_step | combine({'due': roll_begun.due}) }}"
