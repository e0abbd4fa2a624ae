---
# Brings every machine to what the manifest and the state store say now, and leaves the lock held.
# roll_policy holds the options of slipway.cluster.rolling_update that say what may be done.
- name: Start with the first round
  ansible.builtin.set_fact:
    roll_previous: null

- name: Run rounds until one has no step
  ansible.builtin.include_tasks: roll_round.yml
