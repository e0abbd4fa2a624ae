"""Sends the requests of `model/edge.py`, through the code that the stand-alone modules use too."""

from dataclasses import replace

from .....module_utils.aws.load_balancers.reconcile import reconcile_load_balancer
from .....module_utils.aws.ownership import Purge
from .....module_utils.aws.records.model import Zone
from .....module_utils.aws.records.reconcile import reconcile_records
from .....module_utils.aws.security_groups.reconcile import reconcile_security_groups
from .....module_utils.common import tags
from ....core import references
from ....model.balancers import LoadBalancer
from ..model import edge
from .context import AwsContext


def ensure_security_groups(context: AwsContext, purge: Purge) -> None:
    values = context.values
    groups = edge.security_groups(context.plan, values.resolve)
    owner = context.plan.cluster.name
    vpc = values.resolve(references.VPC)
    result = reconcile_security_groups(
        context.aws,
        groups,
        vpc_id=vpc,
        owner=owner,
        purge=purge,
        check=context.preview,
        # The Launch link holds a preview's counts against the account's own quota.
        rule_quota=None,
        # These rules are only for "fragmentation needed", so no caller is shut out while they are missing.
        icmp_gives_way=True,
    )
    context.rule_counts = result.rule_counts
    values.update({references.security_group(label): group_id for label, group_id in result.ids.items()})
    context.note(*result.changes)


def ensure_balancer(context: AwsContext, purge: Purge, balancer: LoadBalancer) -> None:
    values = context.values
    wanted = edge.load_balancer(context.plan, balancer, values.resolve)
    if context.outline and wanted.type == "network":
        groups = [replace(group, attributes={}) for group in wanted.target_groups or ()]
        wanted = replace(wanted, cross_zone=None, access_logs=None, target_groups=groups)
    owner = context.plan.cluster.name
    result = reconcile_load_balancer(
        context.aws, wanted, owner=owner, purge=purge, check=context.preview, guard_tags=[tags.CLUSTER]
    )
    values[references.load_balancer(balancer.role)] = result.dns_name.lower()
    values[edge.balancer_zone(balancer.role)] = result.zone_id
    values.update({references.target_group(name): arn for name, arn in result.target_group_arns.items()})
    context.note(*result.changes)


def ensure_records(context: AwsContext, zone: Zone) -> None:
    records = edge.records(context.plan, context.values.resolve)
    result = reconcile_records(context.aws, zone, records, check=context.preview)
    context.record_changes += result.change_ids
    context.note(*result.changes)
