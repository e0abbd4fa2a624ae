---
- name: Build the cloud
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Use the lab, since no manifest is given
      when:
        - slipway_manifest | default('', true) | length == 0
        - slipway_manifest_text is undefined
        - slipway_settings_file | default(lookup('env', 'SLIPWAY_SETTINGS_FILE'), true) | length == 0
      vars:
        site_lab_dir: "{{ lookup('env', 'SLIPWAY_LAB_DIR') | default('.lab', true) | realpath }}"
      block:
        - name: Start the lab (the first time, it builds a host image for some minutes)
          ansible.builtin.command:
            argv:
              - "{{ ansible_playbook_python }}"
              - "{{ playbook_dir | realpath | dirname }}/extensions/lab/lab.py"
              - up
              - --dir={{ site_lab_dir }}
          check_mode: false
          changed_when: false

        - name: Take the lab's settings
          ansible.builtin.set_fact:
            slipway_settings_file: "{{ site_lab_dir }}/settings.json"

    - name: Bring the cloud and the state store in line with the manifest
      slipway.cluster.apply:
        through: open
      register: site_cloud

    - name: Hand the result to a workflow's later jobs
      ansible.builtin.set_stats:
        aggregate: false
        data:
          slipway_site_result:
            cluster: "{{ site_cloud.cluster }}"
            changes: "{{ site_cloud.changes }}"

    - name: Find the machines
      ansible.builtin.import_tasks: tasks/find_machines.yml

    - name: Add the inventory's own machines, which have no cloud identity
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: site_node
        site_machine:
          name: "{{ item }}"
          address: "{{ hostvars[item].slipway_address | default(hostvars[item].ansible_host) | default(item) }}"
      loop: "{{ groups.slipway_machines | default([]) }}"
      when: not site_cloud.cloud_only
      changed_when: false

- name: Start the new control-plane members, together
  hosts: site_control_plane
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles:
    - role: slipway.cluster.control_plane
      control_plane_node: "{{ hostvars.localhost.site_cloud.nodes[slipway_instance_group] }}"
      control_plane_timeout: "{{ hostvars.localhost.site_cloud.timeout }}"
      control_plane_only_new: true
  tasks:
    - name: Note which members were in service already
      ansible.builtin.set_fact:
        site_was_in_service: "{{ control_plane_pushed.in_service }}"

# One at a time, so that the others keep the quorum and a bad change stops at the first.
- name: Bring the other members up to date
  hosts: site_control_plane
  gather_facts: false
  become: true
  any_errors_fatal: true
  serial: 1
  roles:
    - role: slipway.cluster.control_plane
      control_plane_node: "{{ hostvars.localhost.site_cloud.nodes[slipway_instance_group] }}"
      control_plane_timeout: "{{ hostvars.localhost.site_cloud.timeout }}"
      when: site_was_in_service

- name: Move the callers, if the ways in change
  hosts: localhost
  gather_facts: false
  become: false
  vars: &site_progress
    site_hosts: "{{ groups.site_control_plane | default([]) + groups.site_node | default([]) }}"
    site_fingerprints: >-
      {{ site_hosts | map('extract', hostvars, ['ansible_facts', 'slipway_fingerprint']) | map('default', '') }}
    site_converged: "{{ dict(site_hosts | zip(site_fingerprints)) }}"
  tasks:
    - name: Move to the new paths
      ansible.builtin.include_tasks: tasks/move.yml
      when: site_cloud.unfinished

- name: Join the workers, one before the rest
  hosts: site_node
  gather_facts: false
  become: true
  any_errors_fatal: true
  serial: [1, 100%]
  roles:
    - role: slipway.cluster.worker
      worker_node: >-
        {{ hostvars.localhost.site_cloud.nodes[slipway_instance_group | default('')]
           | default(undef('Set slipway_instance_group on this host to the name of an InstanceGroup of workers.')) }}
      worker_machine: "{{ site_machine | default({}) }}"
      worker_timeout: "{{ hostvars.localhost.site_cloud.timeout }}"
      when: not hostvars.localhost.site_cloud.awaits_restore

- name: Close the old paths, if the ways in change
  hosts: localhost
  gather_facts: false
  become: false
  vars: *site_progress
  tasks:
    - name: Close the old paths
      ansible.builtin.include_tasks: tasks/close.yml
      when: site_cloud.unfinished

- name: Take what only the old paths needed out of the members' config
  hosts: "{{ 'site_outdated' if 'site_outdated' in groups else '!all' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  serial: 1
  roles:
    - role: slipway.cluster.control_plane
      control_plane_node: "{{ hostvars.localhost.site_closed.nodes[slipway_instance_group] }}"
      control_plane_timeout: "{{ hostvars.localhost.site_closed.timeout }}"

- name: Hand the cluster over
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Remove the groups that slipway_remove_groups names
      when: site_cloud.removes_groups and not site_cloud.awaits_restore
      block:
        - name: Wait until the other groups can take their pods
          slipway.cluster.validate:
          when: not (site_cloud.cloud_only or ansible_check_mode)

        - name: Drain and delete them
          slipway.cluster.remove_groups:

    - name: Release the lock
      slipway.cluster.unlock:
      when: site_cloud.locked

    - name: Say that the cluster waits for its data
      ansible.builtin.debug:
        msg: |-
          {{ site_cloud.cluster }} has no data, so its members wait and its API is down. To restore the newest backup:
            ansible-playbook slipway.cluster.etcd_restore -e slipway_confirm={{ site_cloud.cluster }}
      when: site_cloud.awaits_restore

    - name: Stop, since there is no cluster to look at
      ansible.builtin.meta: end_play
      when: site_cloud.cloud_only or site_cloud.awaits_restore or (ansible_check_mode and site_cloud is changed)

    - name: Write the kubeconfig
      slipway.cluster.kubeconfig:
      register: site_kubeconfig

    - name: Wait until the cluster is usable
      slipway.cluster.validate:
      when: not ansible_check_mode
      tags: [validate]

    - name: Say how to use the cluster
      ansible.builtin.debug:
        msg: |-
          {{ site_cloud.cluster }} answers at {{ site_kubeconfig.server }}. Try:
          {% set settings = slipway_settings_file | default(lookup('env', 'SLIPWAY_SETTINGS_FILE'), true) %}
          {% if settings and (settings | dirname ~ '/env') is file %}
            . {{ (settings | dirname ~ '/env') | quote }}
          {% endif %}
            kubectl --kubeconfig {{ site_kubeconfig.path | quote }} get nodes
          {% if site_machines.ssh_config %}
            ssh -F {{ site_machines.ssh_config | quote }} NODE_NAME
          {% endif %}
          When the kubeconfig's certificate has expired, kubeconfig.yml gives a new one.
