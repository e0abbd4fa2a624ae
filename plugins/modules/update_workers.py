#!/usr/bin/python
# Copyright: The Slipway maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: update_workers
short_description: Do what the role worker does, on many machines at once
description:
  - Pushes the config and runs nodeup on up to 64 machines at a time, however many forks Ansible has.
  - It uses ssh and sudo, with the user, key, port, SSH arguments and Python that Ansible has for each machine.
  - It leaves alone a machine that has a password, another address, or other settings for C(become). See RV(for_role).
  - It checks nothing of the cluster. Call it between the C(begin) and the C(finish) of a step of
    M(slipway.cluster.rolling_update), for the machines that C(begin) returns as C(together).
extends_documentation_fragment:
  - slipway.cluster.attributes
attributes:
  check_mode:
    support: partial
    details: It visits no machine, and reports a change if there is any to visit.
  diff_mode:
    support: none
author: The Slipway maintainers (!UNKNOWN)
version_added: 0.3.0
options:
  nodes:
    description: The C(nodes) that M(slipway.cluster.rolling_update) returns.
    type: dict
    required: true
  machines:
    description: The group of each machine, by its name.
    type: dict
    required: true
  hosts:
    description: The C(hosts) that M(slipway.cluster.rolling_update) returns, which have the machines' variables.
    type: list
    elements: dict
    default: []
  ssh_config:
    description: The C(ssh_config) that M(slipway.cluster.rolling_update) returns.
    type: path
    required: true
  timeout:
    description: How many seconds to wait for nodeup on each machine.
    type: int
    default: 900
"""

EXAMPLES = r"""
- name: Update the step's machines
  slipway.cluster.update_workers:
    nodes: "{{ found.nodes }}"
    machines: "{{ begun.together }}"
    hosts: "{{ found.hosts + begun.hosts }}"
    ssh_config: "{{ found.ssh_config }}"
  register: updated
"""

RETURN = r"""
failures:
  description:
    - The C(msg) and C(outcome) of each machine that has failed, by its name. The task itself does not fail.
    - Pass it on to M(slipway.cluster.rolling_update), which decides what a failure means for the other machines.
  returned: success
  type: dict
for_role:
  description: The machines that it has left alone, since their logins need Ansible's own plugins. They need the role.
  returned: success
  type: list
  elements: str
"""
