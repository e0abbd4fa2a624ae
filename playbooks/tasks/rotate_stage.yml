---
- name: Change the keysets for {{ rotate_stage }}
  slipway.cluster.rotate:
    begin: "{{ rotate_stage }}"

# What the keysets now say is good on every machine, both before and after its turn.
- name: Write the kubeconfig
  slipway.cluster.kubeconfig:

- name: Update the machines
  ansible.builtin.import_tasks: roll.yml

# The cloud cannot tell what these have, so the roll has passed over them.
- name: Update the inventory's own machines
  ansible.builtin.include_tasks: roll_step.yml
  vars:
    roll_step:
      summary: update in place {{ rotate_machine }}
      remedy: update
      group: "{{ hostvars[rotate_machine].slipway_instance_group }}"
      machines: ["{{ rotate_machine }}"]
      guarded: true
      excused: []
  loop: "{{ groups.slipway_machines | default([]) }}"
  loop_control:
    loop_var: rotate_machine

- name: Finish {{ rotate_stage }}
  slipway.cluster.rotate:
    finish: "{{ rotate_stage }}"
    outdated: "{{ roll_round.outdated | map(attribute='name') }}"
    machines: "{{ groups.slipway_machines | default([]) }}"
