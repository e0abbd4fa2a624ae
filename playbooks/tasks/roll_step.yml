---
- name: Pause, and run the user's tasks before a drain
  ansible.builtin.include_tasks: before_drain.yml
  when: roll_round.prepares and roll_step.remedy not in ['retag', 'update']

- name: Begin to {{ roll_step.summary }}
  slipway.cluster.rolling_update:
    begin: "{{ roll_step }}"
    use_api: "{{ roll_policy.use_api | default(omit) }}"
  register: roll_begun

- name: Push the config and run nodeup on the whole batch at once
  slipway.cluster.update_workers:
    nodes: "{{ roll_round.nodes }}"
    machines: "{{ roll_begun.together }}"
    hosts: "{{ (roll_round.hosts + roll_begun.hosts) | selectattr('name', 'in', roll_begun.together) }}"
    ssh_config: "{{ roll_round.ssh_config }}"
    timeout: "{{ roll_round.timeout }}"
  register: roll_batch
  when: roll_begun.together | length > 0

- name: Add the machines that SSH reaches
  slipway.cluster.add_machine:
    host: "{{ item }}"
  loop: "{{ (roll_round.hosts + roll_begun.hosts) | selectattr('name', 'in', roll_for_role) }}"
  vars:
    roll_for_role: &for_role "{{ roll_begun.due | reject('in', roll_begun.together) + roll_batch.for_role | default([]) }}"
  loop_control:
    label: "{{ item.name }} ({{ item.slipway_instance_group }})"
  changed_when: false

- name: Run the role on each
  ansible.builtin.include_tasks: run_role.yml
  loop: "{{ roll_for_role | select('in', roll_added) }}"
  vars:
    roll_for_role: *for_role
    roll_added: "{{ groups.roll_hosts | default([]) + groups.slipway_machines | default([]) }}"
  loop_control:
    loop_var: roll_host
  when: roll_step.group in roll_round.nodes

- name: Put the machines into service, and judge the cluster's health
  slipway.cluster.rolling_update:
    finish: "{{ roll_step }}"
    failures: "{{ dict(roll_ran | zip(roll_failures)) | combine(roll_batch.failures | default({})) }}"
    use_api: "{{ roll_policy.use_api | default(omit) }}"
  vars:
    roll_for_role: *for_role
    roll_ran: "{{ roll_for_role | select('in', hostvars) }}"
    roll_failures: "{{ roll_ran | map('extract', hostvars, 'roll_failure') | map('default', {}) }}"
  register: roll_finished

- name: Run the user's tasks for each node that is back
  ansible.builtin.include_tasks: after_return.yml
  loop: "{{ roll_finished.returned }}"
  loop_control:
    loop_var: roll_node
    label: "{{ roll_node.name }}"
