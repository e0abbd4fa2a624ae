"""What adoption needs of AWS."""

from collections.abc import Iterator
from functools import partial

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
from .machines.addresses import describe_balancer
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
            rule.peer
            for (_, direction), rules in rule_sets(self._aws, self._api_security_groups(plan)).items()
            for rule in rules
            if direction == "ingress" and _admits(rule, ports.API)
        ]
        for entry in plan.cluster.api.access:
            if not any(entry == peer or ("/" in entry and "/" in peer and inside(entry, peer)) for peer in admitted):
                advice = "Take it out; it can be added after the adoption."
                yield "spec.kubernetesApiAccess", f"The API is not open to {entry} now. {advice}"

    def _api_security_groups(self, plan: Plan) -> list[str]:
        """Return the security groups that decide who reaches the API from outside."""
        for balancer in (planned for planned in plan.balancers if planned.role == API_BALANCER):
            if groups := (describe_balancer(self._aws, balancer.kind, balancer.name) or {}).get("SecurityGroups"):
                return list(groups)
        more = (group for node in plan.cluster.control_plane for group in node.additional_security_groups)
        return [*self._group_ids(plan)[Role.CONTROL_PLANE], *more]

    def _group_ids(self, plan: Plan) -> dict[str, list[str]]:
        ids = {group["GroupName"]: key for key, group in firewall.own_groups(Account(self._aws, plan.cluster)).items()}
        return {
            role: [
                entry.label if entry.shared else ids[entry.label]
                for entry in listed
                if entry.shared or entry.label in ids
            ]
            for role, listed in aws_resources(plan).security_groups.items()
        }

    def claim_rules(self, plan: Plan, *, check: bool) -> list[Change]:
        """Tag kOps' access rules as Slipway's. Shared groups are skipped: an equal rule there may be someone else's."""
        cluster = plan.cluster
        claimed = {}
        shared = aws_resources(plan).shared_security_groups
        ids = {role: [item for item in listed if item not in shared] for role, listed in self._group_ids(plan).items()}
        live = rule_sets(self._aws, (item for listed in ids.values() for item in listed))
        outsiders = {*cluster.api.access, *cluster.ssh.access, *cluster.node_port_access}
        for rule in (item for item in plan.rules if item.direction == "ingress" and item.peer in outsiders):
            low, high = rule.ports or (None, None)
            permission = Permission.of(rule.protocol, low, high, rule.peer)
            for group in ids[rule.group]:
                if (existing := live.get((group, "ingress"), {}).get(permission)) and OWNER_TAG not in existing.tags:
                    claimed[existing.id] = f"{group} ingress {permission.traffic} from {rule.peer}"
        if claimed and not check:
            self._aws.call("ec2", "create_tags", Resources=list(claimed), Tags=tag_list({OWNER_TAG: cluster.name}))
        return [Change("update", "security_group_rule", title) for title in sorted(claimed.values())]

    def control_plane(self, plan: Plan) -> list[Step]:
        """Return the step that removes kOps' control plane. Its groups go too: they name subnets, and ours must not."""
        account = Account(self._aws, plan.cluster)

        def find(names: list[str]) -> list[Removal]:
            return [removal for name in names for removal in machines.group_with_instances(account, name)]

        names = [group.name for group in plan.cluster.groups if group.reads_store]
        return [Step("kOps' control plane", partial(find, names))]


def _admits(permission: Permission, port: int) -> bool:
    low = permission.from_port
    high = permission.to_port
    return permission.protocol == "-1" or (permission.protocol == "tcp" and (low or 0) <= port <= (high or 0))
