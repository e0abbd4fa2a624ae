"""The Plan's rules, balancers and records, handed to the code that the stand-alone modules use too."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils import tags
from ...module_utils.aws.load_balancers import model as lb
from ...module_utils.aws.load_balancers.reconcile import reconcile_load_balancer
from ...module_utils.aws.ownership import Purge
from ...module_utils.aws.records.model import Alias, Record, Zone
from ...module_utils.aws.records.reconcile import reconcile_records
from ...module_utils.aws.security_groups.model import Rule, SecurityGroup
from ...module_utils.aws.security_groups.reconcile import reconcile_security_groups
from ..manifest.spec import Role
from ..model import components, firewall, names, ports, references
from ..model.balancers import LoadBalancer, target_group_name
from ..model.flows import API_BALANCER, FORMER_API_BALANCER, Listener
from .run import Run

RECORD_TTL = 60
CHECK = lb.HealthCheck("TCP", interval=10, healthy_threshold=2, unhealthy_threshold=2)
DRAINING_SECONDS = 30


class Edge:
    def __init__(self, run: Run) -> None:
        self._run, self._plan, self._cluster = run, run.plan, run.plan.cluster
        self._balancers: dict[str, lb.LoadBalancerResult] = {}

    def grant(self) -> None:
        # A preview writes nothing, so one look finds the grants and the revokes alike.
        self._security_groups("owned" if self._run.preview else "none")

    def open_balancer(self, balancer: LoadBalancer) -> None:
        self._balancer(balancer, "owned" if self._run.preview else "none")

    def close_what_is_unused(self) -> None:
        """Last of all, once everything that replaces it is there."""
        if not self._run.preview:
            for balancer in self._plan.balancers:
                self._balancer(balancer, "owned")
            self._security_groups("owned")

    def point_records(self, zone: Zone) -> None:
        records = []
        for record in self._plan.records:
            if record.balancer:
                target = self._balancers[record.balancer]
                records.append(Record(record.name, record.type, alias=Alias(target.dns_name, target.zone_id, False)))
            else:
                records.append(Record(record.name, record.type, self._run.values.resolve(record.targets), RECORD_TTL))
        # A client prefers a name's IPv6 address, so one that is no longer planned must go.
        with_ipv6 = {record.name for record in records if record.type == "AAAA"}
        records += [Record(record.name, "AAAA", absent=True) for record in records if record.name not in with_ipv6]
        result = reconcile_records(self._run.aws, zone, records, check=self._run.preview)
        self._run.record_changes += result.change_ids
        self._run.note(*result.changes)

    def attachments(self, role: Role) -> tuple[list[str], list[str]]:
        """The Classic balancers and the target groups in which Auto Scaling registers the role's instances."""
        serving = [balancer for balancer in self._plan.balancers if role in balancer.serves]
        by_instance = [b for b in serving if b.kind == "network" and not b.targets_by_address]
        arns = [arn for balancer in by_instance for arn in self._balancers[balancer.role].target_group_arns.values()]
        return [balancer.name for balancer in serving if balancer.kind == "classic"], arns

    def _security_groups(self, purge: Purge) -> None:
        run, cluster = self._run, self._cluster
        groups = []
        for role, members in self._plan.aws.security_groups.items():
            ingress, egress = self._rules(role, "ingress"), self._rules(role, "egress")
            for member in members:
                wanted = SecurityGroup(member.label, ingress=ingress, egress=egress)
                if member.shared:
                    groups.append(replace(wanted, name=None, id=member.label))
                else:
                    groups.append(replace(wanted, tags=names.owned_tags(cluster, member.label)))
        vpc = run.values.resolve(references.VPC)
        result = reconcile_security_groups(
            run.aws, _merged(groups), vpc_id=vpc, owner=cluster.name, purge=purge, check=run.preview
        )
        run.values.update({references.security_group(label): group_id for label, group_id in result.ids.items()})
        run.note(*result.changes)

    def _rules(self, group: str, direction: str) -> list[Rule]:
        planned = [rule for rule in self._plan.rules if (rule.group, rule.direction) == (group, direction)]
        return [rule for one in planned for rule in self._for_each_peer(one)]

    def _for_each_peer(self, rule: firewall.Rule) -> list[Rule]:
        low, high = rule.ports or (None, None)
        if isinstance(rule.peer, references.Pending):
            address = f"{self._run.values.resolve(rule.peer)}/32"
            return [Rule(rule.protocol, address, low, high, rule.purpose, peer_label="".join(rule.peer))]
        purpose = rule.purpose if rule.direction == "ingress" else None
        peers = [group.label for group in self._plan.aws.security_groups.get(rule.peer, [])] or [rule.peer]
        return [Rule(rule.protocol, peer, low, high, purpose) for peer in peers]

    def _balancer(self, balancer: LoadBalancer, purge: Purge) -> None:
        run, spec, resolve = self._run, balancer.spec, self._run.values.resolve
        former = balancer.role == FORMER_API_BALANCER
        log, own = spec.access_log, self._plan.aws.security_groups.get(firewall.balancer_group(balancer.role), [])
        filters = {*(resolve(references.security_group(one.label)) for one in own), *spec.additional_security_groups}
        wanted = lb.LoadBalancer(
            balancer.name,
            scheme="internet-facing" if spec.public else "internal",
            subnets=[
                lb.Subnet(
                    resolve(references.subnet_id(e.subnet.name)), e.allocation_id or None, e.private_address or None
                )
                for e in spec.subnets
            ],
            security_groups=None if spec.unfiltered else sorted(filters),
            cross_zone=balancer.cross_zone,
            access_logs=lb.AccessLogs(True, log.bucket, log.prefix) if log else lb.AccessLogs(False),
            tags=names.owned_tags(self._cluster, f"{API_BALANCER if former else balancer.role}.{self._cluster.name}"),
        )
        wanted = self._classic(balancer, wanted) if balancer.kind == "classic" else self._network(balancer, wanted)
        if former:
            # The manifest describes its successor, so all but what it forwards is left as it is.
            wanted = replace(wanted, scheme=None, subnets=None, cross_zone=None, ip_address_type=None)
            wanted = replace(wanted, access_logs=None, idle_timeout=None)
        result = reconcile_load_balancer(
            run.aws, wanted, owner=self._cluster.name, purge=purge, check=run.preview, guard_tags=[tags.CLUSTER]
        )
        self._balancers[balancer.role] = result
        run.values[references.load_balancer(balancer.role)] = result.dns_name.lower()
        run.values.update({references.target_group(name): arn for name, arn in result.target_group_arns.items()})
        run.note(*result.changes)

    def _classic(self, balancer: LoadBalancer, wanted: lb.LoadBalancer) -> lb.LoadBalancer:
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
            access_logs=lb.AccessLogs(True, log.bucket, log.prefix, log.interval_minutes)
            if log
            else wanted.access_logs,
            idle_timeout=balancer.spec.idle_timeout,
            draining_timeout=DRAINING_SECONDS,
        )

    def _network(self, balancer: LoadBalancer, wanted: lb.LoadBalancer) -> lb.LoadBalancer:
        groups = {one: self._target_group(balancer, one) for one in balancer.listeners}
        listeners = [replace(_listener(balancer, one), target_group=group.name) for one, group in groups.items()]
        family = "dualstack" if balancer.dual_stack else "ipv4"
        # While callers change ports, two listeners share a group.
        distinct = {group.name: group for group in groups.values()}
        return replace(wanted, listeners=listeners, target_groups=list(distinct.values()), ip_address_type=family)

    def _target_group(self, balancer: LoadBalancer, listener: Listener) -> lb.TargetGroup:
        draining = {
            "deregistration_delay.timeout_seconds": DRAINING_SECONDS,
            "deregistration_delay.connection_termination.enabled": True,
        }
        name = target_group_name(self._cluster, listener)
        group = lb.TargetGroup(name, listener.target_port, listener.protocol, "instance", None, CHECK, draining)
        if not balancer.targets_by_address:
            return group
        # A server that listens may not be ready to answer.
        knows_readiness = listener.target_port == ports.API and components.has_anonymous_health(self._cluster)
        addresses = [references.private_address(member.name) for member in self._cluster.members]
        return replace(
            group,
            target_type="ip",
            health_check=replace(CHECK, protocol="HTTPS", path=components.READY_PATH) if knows_readiness else CHECK,
            # With the client's address kept, a member that calls its own balancer would time out.
            attributes={**draining, "preserve_client_ip.enabled": False},
            targets=[lb.Target(address) for address in self._run.values.resolve(addresses)],
            keep_other_targets=balancer.takes_api_servers(listener),
        )


def _merged(groups: list[SecurityGroup]) -> list[SecurityGroup]:
    """One security group may stand for several roles, and then has the rules of all."""
    merged: dict[str, SecurityGroup] = {}
    for group in groups:
        first = merged.setdefault(group.label, group)
        if first is not group:
            merged[group.label] = replace(first, ingress=[*(first.ingress or ()), *(group.ingress or ())])
    return list(merged.values())


def _listener(balancer: LoadBalancer, listener: Listener) -> lb.Listener:
    if listener.protocol == "TLS":
        return lb.Listener(
            listener.port, "TLS", certificates=[balancer.spec.certificate], ssl_policy=balancer.spec.tls_policy or None
        )
    return lb.Listener(listener.port, listener.protocol)
