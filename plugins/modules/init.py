#!/usr/bin/python
# Copyright: The Slipway maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: init
short_description: Write a first kOps manifest
description:
  - The cluster is private, with a bastion and a balancer, and needs no DNS zone. It has three control-plane nodes
    if there are three zones or more, and else one.
  - The manifest is checked before it is written. A file with other content is never overwritten.
  - It runs on the controller, and makes no network call.
author: The Slipway maintainers
version_added: 0.2.0
options:
  name:
    description: The cluster's name, which has the form of a DNS name.
    type: str
    required: true
  cloud:
    description: Where it will run.
    type: str
    choices: [aws, openstack]
    default: aws
  zones:
    description: Up to six availability zones of one region.
    type: list
    elements: str
    required: true
  access:
    description: The ranges from which the API and the bastion may be called. With none, nobody can, and the task warns.
    type: list
    elements: str
    default: []
  state_store:
    description: The URL of a bucket, container or folder for the state. By default it is named for the cluster.
    type: str
  path:
    description: The file to write.
    type: path
    default: cluster.yaml
"""

EXAMPLES = r"""
- name: Write a first manifest
  slipway.cluster.init:
    name: prod.example.com
    zones: [eu-west-1a, eu-west-1b, eu-west-1c]
    access: [198.51.100.0/24]
"""

RETURN = r"""
path:
  description: Where the manifest is.
  returned: success
  type: str
"""
