---
- name: Push kube_env.yaml, the node config, the certificates and nodeup
  slipway.cluster.node_config:
    node: "{{ control_plane_node }}"
    timeout: "{{ control_plane_timeout }}"
  register: control_plane_pushed

# New members need each other for a quorum, so they start together.
- name: Run nodeup
  slipway.cluster.nodeup:
    node: "{{ control_plane_node }}"
    restart: "{{ control_plane_pushed is changed }}"
    timeout: "{{ control_plane_timeout }}"
  when: not (control_plane_pushed.in_service and control_plane_pushed is changed)

# A change may restart etcd and the API server, and the other members must be there meanwhile.
- name: Run nodeup with a changed config, one member at a time
  slipway.cluster.nodeup:
    node: "{{ control_plane_node }}"
    restart: true
    timeout: "{{ control_plane_timeout }}"
  when: control_plane_pushed.in_service and control_plane_pushed is changed
  throttle: 1
