---
- name: Push kube_env.yaml, the node config, the CA bundle and nodeup
  slipway.cluster.node_config:
    node: "{{ worker_node }}"
    drained: "{{ worker_drained }}"
    machine: "{{ worker_machine }}"
    timeout: "{{ worker_timeout }}"
    connect_timeout: "{{ worker_connect_timeout }}"
  register: worker_pushed

- name: Run nodeup
  slipway.cluster.nodeup:
    node: "{{ worker_node }}"
    restart: "{{ worker_pushed is changed }}"
    timeout: "{{ worker_timeout }}"
  when: not worker_pushed.held
