#!/usr/bin/python
# Copyright: The Slipway maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: kubeconfig
short_description: Add a cluster and a short-lived administrator's certificate to a kubeconfig
description:
  - Other entries in the file are kept. The cluster becomes the current context.
extends_documentation_fragment: slipway.cluster.cluster
version_added: 0.1.0
"""

EXAMPLES = r"""
- name: Add a cluster and a short-lived administrator's certificate to a kubeconfig
  slipway.cluster.kubeconfig:
  vars:
    slipway_manifest: cluster.yaml
"""

RETURN = r"""
path:
  description: The kubeconfig file.
  returned: success
  type: str
context:
  description: The name of the context.
  returned: success
  type: str
server:
  description: The URL of the API.
  returned: success
  type: str
"""
