#!/usr/bin/python
# Copyright: The Slipway maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: rolling_update
short_description: Plan a round of changes to the machines, or take one of its steps
description:
  - Given no step or node, applies the manifest as far as the version-skew rules allow, and returns the
    machines that are out of date and the steps that update them. Repeat rounds until one has no step.
    That one fails if the run has had to go on without a machine or a group.
  - It holds the cluster's lock until M(slipway.cluster.unlock).
  - The playbooks C(site), C(rolling_update) and C(rotate) show how the calls and the roles fit together.
extends_documentation_fragment:
  - slipway.cluster.attributes
  - slipway.cluster.attributes.controller
  - slipway.cluster.cluster
  - slipway.cluster.cluster.rolling_update
attributes:
  check_mode:
    support: full
    details: A round compares each machine with the end state.
  diff_mode:
    support: partial
    details: A round shows the changes to the cloud and the state store. A step shows none.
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
  prepare:
    description:
      - One of the RV(steps), before O(begin). Needed only if RV(prepares) is true.
      - Waits for O(pause), and returns the nodes for which to run the user's task files.
    type: dict
    version_added: 0.3.0
  begin:
    description:
      - One of the RV(steps). Waits until the cluster can spare its machines, and takes them out of service.
      - If they are to be replaced, ends them and waits for their successors.
      - Workers are replaced one after another, until the playbook has a role or the user's tasks to run.
    type: dict
  finish:
    description:
      - The same step, once the roles have run on the hosts that O(begin) returned as RV(due).
      - Puts them into service, and judges the cluster's health. A change that has failed is undone.
    type: dict
  tick_off:
    description: One of RV(returned), once the tasks of O(after_return) have succeeded for it.
    type: dict
    version_added: 0.3.0
  failures:
    description: With O(finish), the C(msg) and C(outcome) of each role that has failed, by host.
    type: dict
    default: {}
    version_added: 0.3.0
  may_replace:
    description: Whether machines may be replaced, and versions move to another minor one.
    type: bool
    default: true
    version_added: 0.3.0
  through:
    description: How far to take a change of the API endpoints, as in M(slipway.cluster.apply).
    type: str
    choices: [open, move, close]
    default: open
    version_added: 0.3.0
  hand_over:
    description:
      - Return the workers' updates as RV(worker_steps), for a play that runs each batch in parallel.
      - Their other steps are left to a later round without this option.
    type: bool
    default: false
    version_added: 0.3.0
  use_api:
    description: With V(false), only nodeup's own checks and etcd's quorum guard a step, and nothing is drained.
    type: bool
    default: true
    version_added: 0.3.0
  parts:
    description:
      - The machines that a round may change. V(control_plane) includes API-server-only nodes and bastions.
      - With an empty list, it only applies the manifest. It also changes no machine that C(--limit) leaves out.
    type: list
    elements: str
    choices: [control_plane, workers]
    default: [control_plane, workers]
    version_added: 0.3.0
  if_idle:
    description:
      - The modules whose work a round also does if it finds nothing to change, and the cluster healthy.
      - That saves reading the cluster again. V(kubeconfig) takes effect only with V(validate).
      - Such a round also releases the lock.
    type: list
    elements: str
    choices: [kubeconfig, validate]
    default: []
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: See which machines are out of date
  slipway.cluster.rolling_update:
    manifest: cluster.yaml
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
    - Each machine that is out of date, with its C(name), C(group), C(reasons), C(summary) and C(remedy).
    - The remedy is V(retag), V(update), V(drain_and_update), V(replace), V(remove) or V(retire).
  returned: for a round
  type: list
  elements: dict
steps:
  description:
    - The steps in their order, each with its C(summary), C(remedy), C(group) and C(machines).
    - Pass a step on unchanged. Its C(goal), C(guarded), C(restarts_api) and C(has_followers) are for the later calls.
    - One step replaces the workers of all its C(groups), and C(group) is then the first.
    - If C(fans_out) is true, M(slipway.cluster.update_workers) can take the place of the role.
  returned: for a round
  type: list
  elements: dict
worker_steps:
  description: With O(hand_over), the workers' updates, once there is no other step.
  returned: for a round
  type: list
  elements: dict
unfinished:
  description: Whether another round must follow.
  returned: for a round
  type: bool
awaiting:
  description: The machines that await something, in words. Empty if none does.
  returned: for a round
  type: str
changes:
  description: What the run's rounds have changed in the cloud and the store, each with C(action), C(kind) and C(name).
  returned: for a round
  type: list
  elements: dict
validated:
  description: Whether the round has done the work of O(if_idle).
  returned: for a round
  type: bool
kubeconfig:
  description: What M(slipway.cluster.kubeconfig) returns.
  returned: if the round has written the kubeconfig for O(if_idle)
  type: dict
awaits_restore:
  description: Whether the members have no data, and wait for M(slipway.cluster.etcd_restore).
  returned: for a round
  type: bool
locked:
  description: Whether this playbook now holds the state store's lock.
  returned: for a round
  type: bool
removes_groups:
  description: Whether O(remove_groups) names any group.
  returned: for a round
  type: bool
ssh_config:
  description: An ssh_config file for the machines; empty if none can be reached.
  returned: for a round
  type: str
nodes:
  description: What the roles need for each group, as M(slipway.cluster.apply) returns it.
  returned: for a round
  type: dict
cloud_only:
  description: The value of O(cloud_only).
  returned: for a round
  type: bool
timeout:
  description: The value of O(timeout).
  returned: for a round
  type: int
hosts:
  description: Machines that SSH reaches, as arguments for M(ansible.builtin.add_host).
  returned: for a round, and for O(begin)
  type: list
  elements: dict
task_files:
  description: The paths in O(before_drain) and O(after_return), as C(before_drain) and C(after_return).
  returned: for a round
  type: dict
prepares:
  description: Whether there is a pause or a task file.
  returned: for a round
  type: bool
draining:
  description: The nodes that the step will drain, each with its C(group), and its name as both C(name) and C(former).
  returned: for O(prepare)
  type: list
  elements: dict
returned:
  description: The nodes that await O(after_return), each with C(name), C(group) and the drained C(former) one.
  returned: always
  type: list
  elements: dict
turns:
  description: About how many more times the same step must be taken. It is over when this is V(0).
  returned: for O(finish)
  type: int
  version_added: 0.3.0
waits:
  description: The value for C(control_plane_wait).
  returned: for O(begin)
  type: bool
due:
  description: The machines that now need their role.
  returned: for O(begin)
  type: list
  elements: str
together:
  description: Those of RV(due) that M(slipway.cluster.update_workers) can take for the role, each with its group.
  returned: for O(begin)
  type: dict
  version_added: 0.3.0
"""
