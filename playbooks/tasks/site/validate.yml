---
- name: Say that the cluster waits for its data
  slipway.cluster.say:
    msg: |-
      {{ roll_round.cluster }} has no data, so its members wait and its API is down. To restore the newest backup:
        ansible-playbook slipway.cluster.etcd_restore -e slipway_confirm={{ roll_round.cluster }}
  when: roll_round.awaits_restore
  tags: ["{{ roll_tags }}"]

- name: Write the kubeconfig, and wait until the cluster is usable
  when: >-
    roll_round is undefined
    or not (roll_round.cloud_only or roll_round.awaits_restore or (ansible_check_mode and roll_round is changed))
  block:
    - name: Write the kubeconfig
      slipway.cluster.kubeconfig:
      register: site_written
      tags: [kubeconfig]

    - name: Wait until the cluster is usable
      slipway.cluster.validate:
      when: not ansible_check_mode
      tags: [validate]
