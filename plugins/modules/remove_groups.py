#!/usr/bin/python
# Copyright: The Slipway maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: remove_groups
short_description: Drain and delete instance groups that have left the manifest
description:
  - It removes only the groups that C(slipway_remove_groups) names. With C(slipway_cloud_only), it drains nothing.
extends_documentation_fragment: slipway.cluster.cluster
version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Drain and delete a group that has left the manifest
  slipway.cluster.remove_groups:
  vars:
    slipway_manifest: cluster.yaml
    slipway_remove_groups: [old-nodes]
"""

RETURN = r"""
changes:
  description: What was deleted, each with C(action), C(kind) and C(name).
  returned: success
  type: list
"""
