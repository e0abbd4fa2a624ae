---
- name: Give the launch templates what has turned healthy, shrink the groups, and close the old paths
  ansible.builtin.include_tasks: ../roll_round.yml
  when: roll_round.unfinished

- name: Hand the result to a workflow's later jobs
  ansible.builtin.import_tasks: ../hand_on.yml
  vars:
    roll_artifact: slipway_site_result
    roll_result:
      cluster: "{{ roll_round.cluster }}"
      changes: "{{ roll_round.changes }}"
      outdated: "{{ roll_round.outdated }}"

- name: Go on to the end if the last round has validated the cluster
  ansible.builtin.meta: end_host
  when: roll_round.validated

- name: Remove the groups that slipway_remove_groups names
  when: roll_round.removes_groups and not roll_round.awaits_restore
  block:
    - name: Wait until the other groups can take their pods
      slipway.cluster.validate:
      when: not (roll_round.cloud_only or ansible_check_mode)

    - name: Drain and delete them
      slipway.cluster.remove_groups:

- name: Release the lock
  slipway.cluster.unlock:
  when: roll_round.locked
