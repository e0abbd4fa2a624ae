---
- name: Apply the manifest, and find the machines that are out of date
  slipway.cluster.rolling_update:
    previous: "{{ omit if roll_previous is none else roll_previous }}"
    machines: "{{ dict(roll_outside | zip(roll_outside_groups)) }}"
    replace: "{{ roll_policy.replace | default(omit) }}"
    through: "{{ roll_policy.through | default(omit) }}"
    hand_over: "{{ roll_policy.hand_over | default(omit) }}"
    use_api: "{{ roll_policy.use_api | default(omit) }}"
  vars:
    roll_outside: "{{ groups.slipway_machines | default([]) }}"
    roll_outside_groups: "{{ roll_outside | map('extract', hostvars, 'slipway_instance_group') | map('default', '') }}"
  register: roll_round

- name: Take the steps
  when: roll_round.steps | length > 0 and not ansible_check_mode
  block:
    - name: Take each step in turn
      ansible.builtin.include_tasks: roll_step.yml
      loop: "{{ roll_round.steps }}"
      loop_control:
        loop_var: roll_step
        label: "{{ roll_step.summary }}"

    - name: Note the steps, so that one which mends nothing is not repeated
      ansible.builtin.set_fact:
        roll_previous: "{{ roll_round.steps }}"

    - name: Look again
      ansible.builtin.include_tasks: roll_round.yml
