---
- name: Write the files
  ansible.builtin.import_playbook: slipway.cluster.terraform
  vars:
    slipway_terraform_dir: "{{ molecule_ephemeral_directory }}/lab/work/terraform"

- name: Apply them
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run OpenTofu against the lab
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - "{{ playbook_dir }}/../../lab/lab.py"
          - tofu
          - -chdir={{ terraform_result.dir }}
          - "{{ item }}"
          - -no-color
      environment:
        TF_CLI_ARGS_apply: -auto-approve
      loop: [init, apply]
      register: converge_tofu
      changed_when: item == 'apply' and 'No changes.' not in converge_tofu.stdout
