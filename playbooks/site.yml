---
- name: Build the cloud and the control plane
  hosts: &clusters "{{ query('slipway.cluster.play_hosts', machines=true, tags=roll_known_tags) }}"
  gather_facts: false
  become: false
  vars:
    <<: &shared
      roll_as_cluster_host: true
      roll_known_tags: [control_plane, workers, kubeconfig, validate]
      # One engine serves both, so skipping one must not skip its tasks. With neither, it only applies the manifest.
      roll_tags: "{{ ['control_plane', 'workers'] | difference(ansible_skip_tags) }}"
      site_uses_api: "{{ 'validate' not in ansible_skip_tags }}"
      site_last_tasks: "{{ ['kubeconfig', 'validate'] | difference(ansible_skip_tags) if 'all' in ansible_run_tags else [] }}"
      # The steps that are left to the second play. It could neither keep clusters apart, nor reach workers that --limit
      # has by their cluster's host, nor take more of them at once than Ansible has forks.
      site_steps: "{{ site_due if site_batches | map('length') | select('gt', ansible_forks) | length == 0 else [] }}"
      site_due: "{{ [] if groups.slipway_clusters | default([]) else hostvars.localhost.roll_round.worker_steps | default([]) }}"
      site_batches: "{{ site_due | selectattr('fans_out') | map(attribute='machines') }}"
    roll_policy:
      may_replace: false
      through: move
      hand_over: true
      use_api: "{{ site_uses_api }}"
      if_idle: "{{ site_last_tasks }}"
  tasks:
    - name: Choose the hosts
      ansible.builtin.import_tasks: tasks/one_per_cluster.yml
    - name: Start the lab if no manifest is given
      ansible.builtin.import_tasks: tasks/site/lab.yml
      tags: ["{{ roll_known_tags | difference(ansible_skip_tags) }}"]
    - name: Prove that every node can join, and build the cloud
      ansible.builtin.import_tasks: tasks/apply.yml
      vars:
        roll_is_first: true
      tags: ["{{ roll_tags }}"]
    # Even a task that is skipped costs a process.
    - name: Go on to the end if there is nothing to do
      ansible.builtin.meta: end_host
      when: roll_round.validated
      tags: ["{{ roll_tags }}"]
    - name: Run the role control_plane on one node at a time
      ansible.builtin.import_tasks: tasks/take_steps.yml
      tags: ["{{ roll_tags }}"]
    # If the API endpoints change, both the old and the new ones are open now.
    - name: Write the kubeconfig
      slipway.cluster.kubeconfig:
      when: roll_round.unfinished | default(false) and not (roll_round.cloud_only or roll_round.awaits_restore)
      tags: [kubeconfig]
    - name: See to the workers that need their role
      ansible.builtin.import_tasks: tasks/site/workers.yml
      tags: ["{{ roll_tags }}"]

- name: Bring the workers up to date, one before the rest
  hosts: "{{ site_steps | map(attribute='machines') | flatten }}"
  gather_facts: false
  # With another strategy, a batch would not wait for the health check before it.
  strategy: linear
  any_errors_fatal: true
  serial: "{{ site_steps | map(attribute='machines') | map('length') or [1] }}"
  vars:
    <<: *shared
    roll_round: "{{ hostvars.localhost.roll_round }}"
    roll_step: "{{ site_steps | selectattr('machines', 'contains', ansible_play_batch[0]) | first }}"
  tasks:
    - name: Run the role worker on one batch, between two health checks
      ansible.builtin.import_tasks: tasks/site/worker_batch.yml
      tags: [workers]

- name: Finish the cloud, and validate the cluster
  hosts: *clusters
  gather_facts: false
  become: false
  vars:
    <<: *shared
    roll_policy: {may_replace: false, through: close, use_api: "{{ site_uses_api }}", if_idle: "{{ site_last_tasks }}"}
  tasks:
    - name: Make the changes to the cloud that had to wait for healthy nodes
      ansible.builtin.import_tasks: tasks/site/finish_cloud.yml
      tags: ["{{ roll_tags }}"]
    - name: Write the kubeconfig, and wait until the cluster works
      ansible.builtin.import_tasks: tasks/site/validate.yml

- name: Hand the cluster over
  hosts: *clusters
  gather_facts: false
  become: false
  vars: *shared
  tasks:
    - name: Say how to use it, and what is left to do
      ansible.builtin.import_tasks: tasks/site/hand_over.yml
