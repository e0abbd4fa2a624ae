"""What Terraform's files need of the account, beyond the values that a preview finds."""

from itertools import product

from .....module_utils.aws.load_balancers.network import describe_network
from .....module_utils.aws.load_balancers.network_api import read_listeners
from .....module_utils.aws.ownership import OWNER_TAG
from .....module_utils.aws.security_groups.live import groups_by_name, rule_sets
from .....module_utils.aws.security_groups.model import DIRECTIONS
from .....module_utils.aws.security_groups.permissions import DEFAULT_EGRESS, Permission
from .....module_utils.aws.session import Aws
from ....core import references
from ....core.references import Values, reference
from ....model.plan import Plan
from ....provider.terraform.module import Found
from ..model import edge
from .discovery import Discovery


def look_up(aws: Aws, plan: Plan, discovery: Discovery, previewed: Values) -> Found:
    values = Values(previewed)
    for name, template in discovery.owned.templates.items():
        values[reference("launch_template", name)] = template["LaunchTemplateId"]
    for block in (discovery.owned.get("vpc", plan.cluster.name) or {}).get("CidrBlockAssociationSet", []):
        if block["CidrBlockState"]["State"] == "associated":
            values[reference("vpc_range", block["CidrBlock"])] = block["AssociationId"]
    for name in (balancer.name for balancer in plan.balancers if balancer.kind == "network"):
        _balancer(aws, name, values)
    return Found(values, _rules(aws, plan, values))


def _balancer(aws: Aws, name: str, values: Values) -> None:
    if live := describe_network(aws, name):
        arn = values[reference("balancer_arn", name)] = live["LoadBalancerArn"]
        for listener in read_listeners(aws, arn).values():
            values[reference("listener", f"{name}:{listener['Port']}")] = listener["ListenerArn"]


def _rules(aws: Aws, plan: Plan, values: Values) -> frozenset[str]:
    """Note the id of each planned rule that exists, and return those that are someone else's."""
    groups = edge.security_groups(plan, values.resolve)
    by_name = groups_by_name(aws, values.get(references.VPC), (group.name for group in groups if group.name))
    ids = {**{name: live.id for name, live in by_name.items()}, **{group.id: group.id for group in groups if group.id}}
    values.update({references.security_group(name): group_id for name, group_id in ids.items()})
    live = rule_sets(aws, ids.values())
    of_others = set()
    for group, direction in product([group for group in groups if group.label in ids], DIRECTIONS):
        for rule in group.rules(direction) or ():
            permission = Permission.wanted(rule, ids)
            if existing := live.get((ids[group.label], direction), {}).get(permission):
                name = reference("rule", edge.rule_name(group, direction, rule))
                values[name] = existing.id
                came_with_group = not group.id and direction == "egress" and permission in DEFAULT_EGRESS
                if existing.tags.get(OWNER_TAG) != plan.cluster.name and not came_with_group:
                    of_others.add(name)
    return frozenset(of_others)
