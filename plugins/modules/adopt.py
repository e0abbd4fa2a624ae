#!/usr/bin/python
# Copyright: The Slipway maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: adopt
short_description: Take a cluster on AWS over from kOps
description:
  - It checks kOps' state store and cloud resources against the manifest, and proves what C(site.yml) will build.
  - If C(slipway_confirm) is the cluster's name, it then ends kOps' control plane. The API is down until C(site.yml)
    and C(etcd_restore.yml) have run. Check mode only checks and lists.
extends_documentation_fragment: slipway.cluster.cluster
version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Take a cluster over from kOps
  slipway.cluster.adopt:
  vars:
    slipway_manifest: cluster.yaml
    slipway_confirm: demo.example.com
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
"""
