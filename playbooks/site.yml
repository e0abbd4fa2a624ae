---
- name: Build the cloud and the control plane
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    roll_policy:
      replace: false
      through: move
      hand_over: true
      use_api: &site_uses_api "{{ 'validate' not in ansible_skip_tags }}"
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

    - name: Bring the cloud and the state store in line with the manifest, and then the members, one at a time
      ansible.builtin.import_tasks: tasks/roll.yml

    - name: Get ready for the workers
      when: roll_round.unfinished
      block:
        # If the ways in change, both paths are open now.
        - name: Write the kubeconfig
          slipway.cluster.kubeconfig:
          when: not (roll_round.cloud_only or roll_round.awaits_restore)

        # A group of this run's own, so that no other cluster in the inventory can get this one's config.
        - name: Add the workers that are due
          ansible.builtin.add_host: "{{ site_host | combine({'groups': 'site_node'}) }}"  # noqa: args[module]
          vars:
            site_host: "{{ roll_round.hosts | selectattr('name', 'eq', item) | first | default({'name': item}) }}"
          loop: "{{ roll_round.worker_steps | map(attribute='machines') | flatten }}"
          changed_when: false

- name: Bring the workers up to date, one before the rest
  hosts: "{{ groups.site_node | default('!all') }}"
  gather_facts: false
  any_errors_fatal: true
  serial: "{{ hostvars.localhost.roll_round.worker_steps | default([]) | map(attribute='machines') | map('length') or [1] }}"
  vars:
    roll_round: "{{ hostvars.localhost.roll_round }}"
    roll_step: "{{ roll_round.worker_steps | selectattr('machines', 'contains', ansible_play_batch[0]) | first }}"
    site_uses_api: *site_uses_api
  tasks:
    - name: Judge the cluster's health before the batch
      slipway.cluster.rolling_update:
        begin: "{{ roll_step }}"
        use_api: "{{ site_uses_api }}"
      register: roll_begun
      changed_when: false
      delegate_to: localhost
      run_once: true  # noqa: run-once[task]

    - name: Run the role worker
      ansible.builtin.include_tasks: tasks/run_role.yml
      vars:
        roll_host: "{{ inventory_hostname }}"
      when: inventory_hostname in roll_begun.due

    - name: Judge it after the batch
      slipway.cluster.rolling_update:
        finish: "{{ roll_step }}"
        failures: "{{ dict(roll_begun.due | zip(site_failures)) }}"
        use_api: "{{ site_uses_api }}"
      vars:
        site_failures: "{{ roll_begun.due | map('extract', hostvars, 'roll_failure') | map('default', {}) }}"
      delegate_to: localhost
      run_once: true  # noqa: run-once[task]

- name: Hand the cluster over
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    roll_policy:
      replace: false
      through: close
      use_api: *site_uses_api
  tasks:
    - name: Give the launch templates what has turned healthy, shrink the groups, and close the old paths
      when: roll_round.unfinished
      block:
        - name: Go on with the same run
          ansible.builtin.set_fact:
            roll_previous: []

        - name: Run rounds until one has no step
          ansible.builtin.include_tasks: tasks/roll_round.yml

    - name: Hand the result to a workflow's later jobs
      ansible.builtin.set_stats:
        aggregate: false
        data:
          slipway_site_result:
            cluster: "{{ roll_round.cluster }}"
            changes: "{{ roll_round.changes }}"
            outdated: "{{ roll_round.outdated }}"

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

    - name: Say that the cluster waits for its data
      ansible.builtin.debug:
        msg: |-
          {{ roll_round.cluster }} has no data, so its members wait and its API is down. To restore the newest backup:
            ansible-playbook slipway.cluster.etcd_restore -e slipway_confirm={{ roll_round.cluster }}
      when: roll_round.awaits_restore

    - name: Write the kubeconfig, and wait until the cluster is usable
      when: not (roll_round.cloud_only or roll_round.awaits_restore or (ansible_check_mode and roll_round is changed))
      block:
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
          {{ roll_round.cluster }} answers at {{ site_kubeconfig.server }}. Try:
          {% set settings = slipway_settings_file | default(lookup('env', 'SLIPWAY_SETTINGS_FILE'), true) %}
          {% if settings and (settings | dirname ~ '/env') is file %}
            . {{ (settings | dirname ~ '/env') | quote }}
          {% endif %}
            kubectl --kubeconfig {{ site_kubeconfig.path | quote }} get nodes
          {% if roll_round.ssh_config %}
            ssh -F {{ roll_round.ssh_config | quote }} NODE_NAME
          {% endif %}
          When the kubeconfig's certificate has expired, kubeconfig.yml gives a new one.
      when: site_kubeconfig is not skipped

    - name: Say which machines still await something
      ansible.builtin.debug:
        msg: "{{ roll_round.awaiting }}"
      when: roll_round.awaiting | length > 0 and not roll_round.awaits_restore
