"""What adoption needs of AWS."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ....module_utils.aws.load_balancers.classic import describe_classic
from ....module_utils.aws.load_balancers.network import describe_network
from ....module_utils.aws.ownership import OWNER_TAG
from ....module_utils.aws.security_groups.live import rule_sets
from ....module_utils.aws.security_groups.permissions import Permission
from ....module_utils.aws.session import Aws
from ....module_utils.aws.tags import tag_dict, tag_list
from ....module_utils.common import tags
from ....module_utils.common.changes import Change
from ...core import ports
from ...manifest.addresses import inside
from ...manifest.spec import Role
from ...model.flows import API_BALANCER
from ...model.plan import Plan
from ...provider.removal import Removal, Step
from .machines.groups import describe_groups
from .model.resources import aws_resources
from .teardown import firewall, machines
from .teardown.account import Account


class AwsTakeover:
    def __init__(self, aws: Aws) -> None:
        self._aws = aws

    def objections(self, plan: Plan) -> Iterator[tuple[str, str]]:
        account = Account(self._aws, plan.cluster)
        for name, group in describe_groups(self._aws, plan.cluster.name).items():
            if not account.owns(tag_dict(group["Tags"])):
                yield name, f"It lacks the tag {tags.ownership(plan.cluster.name)}=owned. Run `kops update cluster`."
        admitted = [
            one.peer
            for (_, direction), rules in rule_sets(self._aws, self._gates(plan)).items()
            for one in rules
            if direction == "ingress" and _admits(one, ports.API)
        ]
        for entry in plan.cluster.api.access:
            if not any(entry == peer or ("/" in entry and "/" in peer and inside(entry, peer)) for peer in admitted):
                advice = "Take it out; it can be added after the adoption."
                yield "spec.kubernetesApiAccess", f"The API is not open to {entry} now. {advice}"

    def _gates(self, plan: Plan) -> list[str]:
        """Return the security groups that decide who reaches the API from outside."""
        for balancer in (one for one in plan.balancers if one.role == API_BALANCER):
            describe = describe_classic if balancer.kind == "classic" else describe_network
            if groups := (describe(self._aws, balancer.name) or {}).get("SecurityGroups"):
                return list(groups)
        more = (group for member in plan.cluster.control_plane for group in member.additional_security_groups)
        return [*self._group_ids(plan)[Role.CONTROL_PLANE], *more]

    def _group_ids(self, plan: Plan) -> dict[str, list[str]]:
        own = {group["GroupName"]: key for key, group in firewall.own_groups(Account(self._aws, plan.cluster)).items()}
        return {
            role: [one.label if one.shared else own[one.label] for one in listed if one.shared or one.label in own]
            for role, listed in aws_resources(plan).security_groups.items()
        }

    def claim_rules(self, plan: Plan, *, check: bool) -> list[Change]:
        """In a shared group, an equal rule may be someone else's."""
        cluster = plan.cluster
        claimed = {}
        shared = aws_resources(plan).shared_security_groups
        ids = {role: [one for one in listed if one not in shared] for role, listed in self._group_ids(plan).items()}
        live = rule_sets(self._aws, (one for listed in ids.values() for one in listed))
        outsiders = {*cluster.api.access, *cluster.ssh.access, *cluster.node_port_access}
        for rule in (one for one in plan.rules if one.direction == "ingress" and one.peer in outsiders):
            low, high = rule.ports or (None, None)
            permission = Permission.of(rule.protocol, low, high, rule.peer)
            for group in ids[rule.group]:
                if (found := live.get((group, "ingress"), {}).get(permission)) and OWNER_TAG not in found.tags:
                    claimed[found.id] = f"{group} ingress {permission.traffic} from {rule.peer}"
        if claimed and not check:
            self._aws.call("ec2", "create_tags", Resources=list(claimed), Tags=tag_list({OWNER_TAG: cluster.name}))
        return [Change("update", "security_group_rule", title) for title in sorted(claimed.values())]

    def control_plane(self, plan: Plan) -> list[Step]:
        """The groups go too: a member's group must name no subnet, and kOps' do."""
        account = Account(self._aws, plan.cluster)

        def find(names: list[str]) -> list[Removal]:
            return [
                one for name in names for one in (*machines.groups(account, name), *machines.instances(account, name))
            ]

        names = [group.name for group in plan.cluster.groups if group.reads_store]
        return [Step("kOps' control plane", partial(find, names))]


def _admits(permission: Permission, port: int) -> bool:
    low = permission.from_port
    high = permission.to_port
    return permission.protocol == "-1" or (permission.protocol == "tcp" and (low or 0) <= port <= (high or 0))
