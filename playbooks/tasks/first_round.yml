---
- name: Start a new run
  ansible.builtin.set_fact:
    roll_previous: null

- name: Apply the manifest
  ansible.builtin.import_tasks: apply.yml
