---
- name: End a Molecule scenario's lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove all that it made
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", "{{ playbook_dir }}/../lab.py", down]
      changed_when: true
