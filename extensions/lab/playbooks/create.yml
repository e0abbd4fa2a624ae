---
- name: Start the lab for a Molecule scenario
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start it, with what the scenario's manifest takes for granted
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - "{{ playbook_dir }}/../lab.py"
          - up
          - --manifest={{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') }}/cluster.yaml
      changed_when: true
