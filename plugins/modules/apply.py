#!/usr/bin/python
# Copyright: The Slipway maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: apply
short_description: Bring the cloud and the state store in line with a kOps manifest
description:
  - Everything that can be refused is refused before the first write. Check mode and diff mode are supported.
  - It runs on the controller and takes no options. It reads the C(slipway_*) variables, as the playbooks do.
author: The Slipway maintainers
version_added: 0.1.0
"""

EXAMPLES = r"""
- name: Bring the cloud and the state store in line with a kOps manifest
  slipway.cluster.apply:
  vars:
    slipway_manifest: cluster.yaml
"""

RETURN = r"""
cluster:
  description: The cluster's name.
  returned: success
  type: str
changes:
  description: What was changed, each with C(action), C(kind) and C(name).
  returned: success
  type: list
nodes:
  description:
    - For each instance group, the value to give its role as C(control_plane_node) or C(worker_node).
    - Treat it as opaque, and good for this run of Ansible only. It holds no secret.
  returned: success
  type: dict
cloud_only:
  description: The value of C(slipway_cloud_only).
  returned: success
  type: bool
timeout:
  description: The value of C(slipway_timeout).
  returned: success
  type: int
"""
