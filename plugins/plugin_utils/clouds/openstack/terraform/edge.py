"""Security groups, Octavia's balancer and Designate's records."""

from __future__ import annotations

from ....core import references
from ....core.references import Pending, reference
from ....model.plan import Plan
from ....provider.terraform.hcl import Expression
from ....provider.terraform.module import Module, ignoring
from ..manifest.spec import openstack_spec
from ..model.firewall import RULE_MARK, SecurityGroup, SecurityRule
from ..model.names import cluster_tag
from ..model.resources import (
    FLOATING_SUBNET,
    MONITOR,
    RECORD_TTL,
    OctaviaBalancer,
    OctaviaListener,
    openstack_resources,
)
from .network import floating_ip, marked

RULE = "openstack_networking_secgroup_rule_v2"
ZONE = reference("zone", "id")


def add_security_groups(module: Module, plan: Plan) -> None:
    for group in openstack_resources(plan).security_groups:
        own_id = references.security_group(group.name)
        module.expressions[own_id] = module.resource(
            "openstack_networking_secgroup_v2",
            group.name,
            own_id,
            delete_default_rules=True,
            # An import does not read it, and a change would replace the group.
            lifecycle=ignoring("delete_default_rules"),
            **marked(plan.cluster, group.name),
        ).dot("id")
        for rule in group.rules:
            _rule(module, group, rule)


def _rule(module: Module, group: SecurityGroup, rule: SecurityRule) -> None:
    own_id = reference("rule", f"{group.name}: {rule}")
    (low, high) = rule.ports or (None, None)
    # Neutron refuses a rule twice.
    if module.found and own_id in module.found.of_others:
        return
    module.resource(
        RULE,
        f"{group.name}-{rule}".replace(" ", "-"),
        own_id,
        security_group_id=references.security_group(group.name),
        description=RULE_MARK + rule.purpose,
        direction=rule.direction,
        ethertype=rule.ethertype,
        protocol=rule.protocol,
        port_range_min=low,
        port_range_max=high,
        remote_ip_prefix=rule.remote_range,
        remote_group_id=rule.remote_group and references.security_group(rule.remote_group),
        # Neutron cannot change a rule, so another description would close the port for a moment.
        lifecycle=ignoring("description"),
    )


def add_balancer(module: Module, plan: Plan) -> None:
    cluster = plan.cluster
    wanted = openstack_resources(plan).balancer
    octavia = openstack_spec(plan.cluster).octavia
    if wanted is None:
        return
    balancer = module.resource(
        "openstack_lb_loadbalancer_v2",
        wanted.name,
        reference("balancer", "id"),
        name=wanted.name,
        description=cluster_tag(cluster.name),
        vip_subnet_id=references.subnet_id(wanted.subnet.name),
        loadbalancer_provider=octavia.provider or None,
        flavor_id=octavia.flavor_id or None,
    )
    address = module.expressions[references.inner_address(wanted.role)] = balancer.dot("vip_address")
    if wanted.floating_ip:
        subnet = FLOATING_SUBNET if octavia.floating_subnet or openstack_spec(cluster).external_subnet else None
        address = floating_ip(module, cluster, wanted.floating_ip, balancer.dot("vip_port_id"), subnet)
    module.expressions[references.load_balancer(wanted.role)] = address
    module.output("api_address", address)
    for listener in wanted.listeners:
        idle = wanted.idle_timeout and wanted.idle_timeout * 1000
        module.resource(
            "openstack_lb_listener_v2",
            f"{listener.name}-{listener.port}",
            reference("listener", str(listener.port)),
            name=listener.name,
            loadbalancer_id=balancer.dot("id"),
            protocol="TCP",
            protocol_port=listener.port,
            default_pool_id=_pool(module, plan, wanted, listener, balancer),
            allowed_cidrs=list(listener.allowed) or None,
            timeout_client_data=idle,
            timeout_member_data=idle,
        )


def _pool(
    module: Module, plan: Plan, wanted: OctaviaBalancer, listener: OctaviaListener, balancer: Expression
) -> Expression:
    name = listener.pool
    own_id = reference("pool", listener.pool)
    pool = module.resource(
        "openstack_lb_pool_v2",
        name,
        own_id,
        name=name,
        loadbalancer_id=balancer.dot("id"),
        protocol="TCP",
        lb_method=wanted.method,
        # An import names the pool's listener in place of its balancer.
        lifecycle=ignoring("listener_id", "loadbalancer_id"),
    ).dot("id")
    monitor = {"name": listener.name, "type": "TCP", "pool_id": pool, **MONITOR}
    module.resource("openstack_lb_monitor_v2", name, reference("monitor", name), **monitor)
    for member in plan.cluster.control_plane:
        module.resource(
            "openstack_lb_member_v2",
            f"{name}-{member.name}",
            Pending(f"{own_id}/{reference('pool_member', member.name)}"),
            name=member.name,
            pool_id=pool,
            address=references.private_address(member.name),
            protocol_port=listener.target_port,
            subnet_id=references.subnet_id(wanted.subnet.name),
        )
    return pool


def add_records(module: Module, plan: Plan) -> None:
    for record in plan.records:
        module.resource(
            "openstack_dns_recordset_v2",
            record.name,
            Pending(f"{ZONE}/{reference('record', record.name)}"),
            zone_id=ZONE,
            name=f"{record.name}.",
            type=record.type,
            description=cluster_tag(plan.cluster.name),
            ttl=RECORD_TTL,
            records=set(record.targets),
        )
