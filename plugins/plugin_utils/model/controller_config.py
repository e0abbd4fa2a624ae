"""The bootstrap controller's part of a member's node config."""

from __future__ import annotations

from typing import Any

from . import ports, references
from .aws.partitions import endpoint, partition_of
from .cluster_objects import CONTROLLER_USER
from .plan import Plan


def controller_config(plan: Plan) -> dict[str, Any]:
    return {
        "port": ports.BOOTSTRAP,
        "user": CONTROLLER_USER,
        "certificate_names": plan.controller_certificate_names,
        "partition": partition_of(plan.cluster.region).name,
        "account": references.ACCOUNT,
        "node_prefix": plan.cluster.components.node_prefix,
        "route_tables": plan.aws.pod_route_tables,
        "target_groups": plan.aws.api_target_groups,
        "member_addresses": [references.private_address(member.name) for member in plan.cluster.members],
        "balancing_endpoint": endpoint("elasticloadbalancing", plan.cluster.region),
    }
