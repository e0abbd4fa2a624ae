---
argument_specs:
  main:
    short_description: Make a machine a control-plane member
    description: nodeup starts etcd, the API server, the scheduler, the controller manager, the bootstrap controller and the kubelet.
    options:
      control_plane_node:
        description: The entry for the host's group in the C(nodes) that M(slipway.cluster.apply) returns.
        type: dict
        required: true
      control_plane_timeout:
        description: How many seconds to wait for SSH, and then for nodeup.
        type: int
        default: 900
