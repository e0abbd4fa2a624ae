"""The Plan's rules and balancers in AWS's terms. Apply gives a `resolve` that knows ids; Terraform keeps references."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .....module_utils.aws.load_balancers import model as lb
from .....module_utils.aws.security_groups.model import Rule, SecurityGroup
from ....core import ports, references
from ....core.references import Pending
from ....manifest.spec import Cluster, Role
from ....model import components, firewall, names
from ....model.balancers import LoadBalancer, target_group_name
from ....model.flows import API_BALANCER, FORMER_API_BALANCER, FlowListener
from ....model.plan import Plan
from . import vpc_endpoints
from .resources import aws_resources

RECORD_TTL = 60
CHECK = lb.HealthCheck("TCP", interval=10, healthy_threshold=2, unhealthy_threshold=2)
DRAINING_SECONDS = 30

Resolve = Callable[[Any], Any]


def _unresolved(value: Any) -> Any:
    return value


def security_groups(plan: Plan, resolve: Resolve = _unresolved) -> list[SecurityGroup]:
    """One security group may stand for several roles, and then has the rules of all."""
    groups: dict[str, SecurityGroup] = {}
    for role, members in aws_resources(plan).security_groups.items():
        ingress, egress = (_rules(plan, role, direction, resolve) for direction in ("ingress", "egress"))
        for member in members:
            if first := groups.get(member.label):
                groups[member.label] = replace(first, ingress=[*(first.ingress or ()), *ingress])
            elif member.shared:
                groups[member.label] = SecurityGroup(id=member.label, ingress=ingress, egress=egress)
            else:
                own = names.owned_tags(plan.cluster, member.label)
                groups[member.label] = SecurityGroup(member.label, tags=own, ingress=ingress, egress=egress)
    return list(groups.values())


def endpoint_group(cluster: Cluster) -> SecurityGroup:
    name = vpc_endpoints.endpoint_group_name(cluster)
    port = vpc_endpoints.PORT
    ingress = [Rule("tcp", cidr, port, port, "AWS services") for cidr in vpc_endpoints.admitted_ranges(cluster)]
    return SecurityGroup(name, tags=names.owned_tags(cluster, name), ingress=ingress)


def rule_name(group: SecurityGroup, direction: str, rule: Rule) -> str:
    """As kOps names a rule. Two rules have one name exactly when AWS takes them for the same."""
    peer = "-".join(references.kind_and_name(rule.peer_label)) if rule.peer_label else rule.peer
    source, destination = (peer, group.label) if direction == "ingress" else (group.label, peer)
    return f"from-{source}-{direction}-{rule.protocol}-{rule.from_port or 0}to{rule.to_port or 0}-{destination}"


def attachments(plan: Plan, role: Role) -> tuple[list[str], list[Pending]]:
    """The Classic balancers and the target groups in which Auto Scaling registers the role's instances."""
    serving = [balancer for balancer in plan.balancers if role in balancer.serves]
    by_instance = [b for b in serving if b.kind == "network" and not b.targets_by_address]
    groups = (target_group_name(plan.cluster, listener) for b in by_instance for listener in b.listeners)
    return [b.name for b in serving if b.kind == "classic"], [references.target_group(name) for name in groups]


def load_balancer(plan: Plan, balancer: LoadBalancer, resolve: Resolve = _unresolved) -> lb.LoadBalancer:
    cluster = plan.cluster
    spec = balancer.spec
    former = balancer.role == FORMER_API_BALANCER
    log = spec.access_log
    own = aws_resources(plan).security_groups.get(firewall.balancer_group(balancer.role), [])
    filters = {*(resolve(references.security_group(one.label)) for one in own), *spec.additional_security_groups}
    wanted = lb.LoadBalancer(
        balancer.name,
        scheme="internet-facing" if spec.public else "internal",
        subnets=[
            lb.Subnet(resolve(references.subnet_id(e.subnet.name)), e.allocation_id or None, e.private_address or None)
            for e in spec.subnets
        ],
        security_groups=None if spec.unfiltered else sorted(filters),
        cross_zone=balancer.cross_zone,
        access_logs=lb.AccessLogs(True, log.bucket, log.prefix) if log else lb.AccessLogs(False),
        tags=names.owned_tags(cluster, f"{API_BALANCER if former else balancer.role}.{cluster.name}"),
    )
    wanted = _classic(balancer, wanted) if balancer.kind == "classic" else _network(cluster, balancer, wanted, resolve)
    if former:
        # The manifest describes its successor, so all but what it forwards is left as it is.
        wanted = replace(wanted, scheme=None, subnets=None, cross_zone=None, ip_address_type=None)
        wanted = replace(wanted, access_logs=None, idle_timeout=None)
    return wanted


def _rules(plan: Plan, group: str, direction: str, resolve: Resolve) -> list[Rule]:
    planned = [rule for rule in plan.rules if (rule.group, rule.direction) == (group, direction)]
    return [rule for one in planned for rule in _for_each_peer(plan, one, resolve)]


def _for_each_peer(plan: Plan, rule: firewall.FirewallRule, resolve: Resolve) -> list[Rule]:
    low, high = rule.ports or (None, None)
    if isinstance(rule.peer, Pending):
        address = resolve(Pending(f"{rule.peer}/32"))
        return [Rule(rule.protocol, address, low, high, rule.purpose, peer_label="".join(rule.peer))]
    purpose = rule.purpose if rule.direction == "ingress" else None
    peers = [group.label for group in aws_resources(plan).security_groups.get(rule.peer, [])] or [rule.peer]
    return [Rule(rule.protocol, peer, low, high, purpose) for peer in peers]


def _classic(balancer: LoadBalancer, wanted: lb.LoadBalancer) -> lb.LoadBalancer:
    log = balancer.spec.access_log
    return replace(
        wanted,
        type="classic",
        listeners=[
            replace(_listener(balancer, one), instance_port=one.target_port, instance_protocol=one.protocol)
            for one in balancer.listeners
        ],
        # The API server no longer takes any cipher that a Classic balancer's SSL check offers.
        health_check=replace(CHECK, port=ports.API, timeout=5),
        access_logs=lb.AccessLogs(True, log.bucket, log.prefix, log.interval_minutes) if log else wanted.access_logs,
        idle_timeout=balancer.spec.idle_timeout,
        draining_timeout=DRAINING_SECONDS,
    )


def _network(cluster: Cluster, balancer: LoadBalancer, wanted: lb.LoadBalancer, resolve: Resolve) -> lb.LoadBalancer:
    groups = {one: _target_group(cluster, balancer, one, resolve) for one in balancer.listeners}
    listeners = [replace(_listener(balancer, one), target_group=group.name) for one, group in groups.items()]
    family = "dualstack" if balancer.dual_stack else "ipv4"
    # While callers change ports, two listeners share a group.
    distinct = {group.name: group for group in groups.values()}
    return replace(wanted, listeners=listeners, target_groups=list(distinct.values()), ip_address_type=family)


def _target_group(cluster: Cluster, balancer: LoadBalancer, listener: FlowListener, resolve: Resolve) -> lb.TargetGroup:
    draining = {
        "deregistration_delay.timeout_seconds": DRAINING_SECONDS,
        "deregistration_delay.connection_termination.enabled": True,
    }
    name = target_group_name(cluster, listener)
    group = lb.TargetGroup(name, listener.target_port, listener.protocol, "instance", None, CHECK, draining)
    if not balancer.targets_by_address:
        return group
    # A server that listens may not be ready to answer.
    knows_readiness = listener.target_port == ports.API and components.has_anonymous_health(cluster)
    return replace(
        group,
        target_type="ip",
        health_check=replace(CHECK, protocol="HTTPS", path=components.READY_PATH) if knows_readiness else CHECK,
        # With the client's address kept, a member that calls its own balancer would time out.
        attributes={**draining, "preserve_client_ip.enabled": False},
        targets=[lb.Target(resolve(references.private_address(member.name))) for member in cluster.control_plane],
        keep_other_targets=balancer.takes_api_servers(listener),
    )


def _listener(balancer: LoadBalancer, listener: FlowListener) -> lb.Listener:
    if listener.protocol == "TLS":
        return lb.Listener(
            listener.port, "TLS", certificates=[balancer.spec.certificate], ssl_policy=balancer.spec.tls_policy or None
        )
    return lb.Listener(listener.port, listener.protocol)
