---
- name: Apply the manifest
  ansible.builtin.import_tasks: apply.yml

- name: Take the steps that this leaves
  ansible.builtin.import_tasks: take_steps.yml
