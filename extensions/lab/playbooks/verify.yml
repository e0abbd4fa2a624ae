---
- name: Verify a Molecule scenario's cluster
  hosts: localhost
  gather_facts: false
  vars:
    verify_folder: "{{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') }}"
  tasks:
    - name: Wait until the cluster is usable
      slipway.cluster.validate:

    - name: Prove every flow over the live cloud
      slipway.cluster.doctor:

    - name: Run the scenario's own tests, if it has any
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, pytest, --verbose, "{{ verify_folder }}"]
      when: query('fileglob', verify_folder ~ '/test_*.py') | length > 0
      register: verify_tests
      changed_when: false

    - name: Show their results
      ansible.builtin.debug:
        msg: "{{ verify_tests.stdout }}"
      when: verify_tests is not skipped
