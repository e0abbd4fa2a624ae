"""What servers are launched with: their server groups and the key pair."""

from __future__ import annotations

from .....module_utils.common.errors import SlipwayError
from ....core import references
from ..connection import COMPUTE
from ..model import names
from ..model.resources import MachineGroup, openstack_resources
from .context import OpenStackContext


def server_group_id(group: MachineGroup) -> str:
    return references.reference("server_group", group.name)


def members_quota(group: MachineGroup) -> str:
    return f"server_group_members of {group.name}"


def ensure_server_groups(run: OpenStackContext) -> None:
    """They take no tag, so the name decides; among twins, the one that holds the cluster's servers."""
    own = {server["id"] for server in run.owned.all["server"]}
    for group in {group.name: group for group in openstack_resources(run.plan).groups}.values():
        found = [one for one in run.survey.server_groups if one["name"] == group.name]
        live = min(found, key=lambda one: (own.isdisjoint(one["members"]), one["id"]), default=None)
        policy = group.placement.policy
        if live is None and run.adds("server_group", group.name, policy=policy):
            body = {"server_group": {"name": group.name, "policies": [policy]}}
            live = run.api.call(COMPUTE, "POST", "/os-server-groups", body)["server_group"]
        if live and live["policies"] != [policy]:
            raise SlipwayError(
                f"The server group {group.name} has the policy {live['policies'][0]}, which Nova cannot change. "
                "Put it back, or also give the group a new openstack.kops.io/serverGroupName."
            )
        if live:
            run.values[server_group_id(group)] = live["id"]


def ensure_key_pair(run: OpenStackContext) -> None:
    key = run.plan.cluster.ssh.public_key
    name = names.key_pair_name(run.plan.cluster)
    if key and name not in run.survey.key_pairs and run.creates("key_pair", name):
        run.api.call(COMPUTE, "POST", "/os-keypairs", {"keypair": {"name": name, "public_key": key}})
