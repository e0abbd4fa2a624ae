#!/usr/bin/python
# Copyright: The Slipway maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: rolling_update
short_description: Plan a round of a rolling update, or take one of its steps
description:
  - With neither O(begin) nor O(finish), applies the manifest as far as the version-skew rules allow, and returns the
    machines that are out of date and the steps that mend them. Repeat rounds until one has no step.
  - In check mode it changes nothing, and compares each machine with the end state.
  - It takes the C(slipway_*) variables, runs on the controller, and holds the cluster's lock until
    M(slipway.cluster.unlock).
  - The playbook C(slipway.cluster.rolling_update) shows how the calls and the roles fit together.
author: The Slipway maintainers
version_added: 0.2.0
options:
  previous:
    description: The RV(steps) of the round before. Leave it out in the first round.
    type: list
    elements: dict
  machines:
    description: The InstanceGroup of each worker that has no cloud identity, by its name.
    type: dict
    default: {}
  begin:
    description:
      - One of the RV(steps). Waits until the cluster can spare its machines, and takes them out of service.
      - If they are to be replaced, ends them and waits for their successors.
    type: dict
  finish:
    description:
      - The same step, with the RV(due) that O(begin) returned as one more key, once the roles have run on those hosts.
      - Puts them into service, and validates the cluster.
    type: dict
"""

EXAMPLES = r"""
- name: See which machines are out of date
  slipway.cluster.rolling_update:
  check_mode: true
  register: found
"""

RETURN = r"""
cluster:
  description: The cluster's name.
  returned: for a round
  type: str
outdated:
  description:
    - Each machine that is out of date, with its C(name), C(group), C(reasons) and C(remedy).
    - The remedy is V(retag), V(update), V(drain_and_update) or V(replace).
  returned: for a round
  type: list
  elements: dict
steps:
  description: The steps in their order, each with its C(summary), C(remedy), C(group) and C(machines).
  returned: for a round
  type: list
  elements: dict
nodes:
  description: What the roles need for each group, as M(slipway.cluster.apply) returns it.
  returned: for a round
  type: dict
cloud_only:
  description: The value of C(slipway_cloud_only).
  returned: for a round
  type: bool
timeout:
  description: The value of C(slipway_timeout).
  returned: for a round
  type: int
hosts:
  description: Machines that SSH reaches, as arguments for M(ansible.builtin.add_host).
  returned: for a round, and for O(begin)
  type: list
  elements: dict
due:
  description: The machines that now need their role.
  returned: for O(begin)
  type: list
  elements: str
"""
