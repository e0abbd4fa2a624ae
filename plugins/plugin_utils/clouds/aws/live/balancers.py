"""The live balancers of a region, with their listeners, targets and certificates."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from .....module_utils.aws.load_balancers.network_api import PAGE_SIZE
from .....module_utils.aws.session import Json
from ....prover.addresses import somewhere
from ....prover.world import (
    BALANCER,
    Balancer,
    BalancerListener,
    Certificate,
    HealthCheck,
    Interface,
    Target,
    TargetGroup,
    UnseenError,
)
from ..connection import tolerating
from .network import LiveNetwork, LiveNetworks, interface_of
from .reader import Reader

CROSS_ZONE = "load_balancing.cross_zone.enabled"
KEEPS_CLIENT = "preserve_client_ip.enabled"
ENDS_TLS = ("TLS", "SSL", "HTTPS")
SPEAKS_TCP = ("TCP", "TCP_UDP", "HTTP", *ENDS_TLS)


class LiveBalancers:
    def __init__(
        self, read: Reader, networks: LiveNetworks, machine: Callable[[str], Interface | None], planned: Collection[str]
    ) -> None:
        """`machine` finds one of the cluster's running machines by its id or address.

        `planned` has the DNS names of those whose listeners and settings a Plan replaces. Only their nodes are read.
        """
        self._read = read
        self._networks = networks
        self._machine = machine
        self._planned = planned
        # The prover tells a balancer's nodes apart by identity, so each is built once.
        self.balancer = cache(self._balancer)

    def modern(self) -> list[Json]:
        """Leave out Gateway balancers, which have no name or scheme: nothing dials them."""
        listed = self._read.pages("elbv2", "describe_load_balancers", "LoadBalancers", PageSize=PAGE_SIZE)
        return [live for live in listed if "DNSName" in live]

    def classic(self) -> list[Json]:
        return self._read.pages("elb", "describe_load_balancers", "LoadBalancerDescriptions")

    def _all(self) -> Iterator[Json]:
        yield from self.modern()
        yield from self.classic()

    def dns_name_of(self, name: str, kind: str = "") -> str:
        listed = {"classic": self.classic, "network": self.modern}.get(kind, self._all)()
        return next((str(live["DNSName"]).lower() for live in listed if live["LoadBalancerName"] == name), "")

    def node_at(self, network: LiveNetwork, address: str) -> Interface | None:
        for interface in network.managed_interfaces():
            node = interface_of(interface, "", BALANCER)
            if any(item and item.label == address for item in (*node.addresses, node.public)):
                owners = (item for item in self._all() if interface["Description"] == _description(item))
                if (owner := next(owners, None)) and (balancer := self.balancer(owner["DNSName"].lower())):
                    return next(item for item in balancer.nodes if item.addresses == node.addresses)
        return None

    def _balancer(self, dns_name: str) -> Balancer | None:
        live = next((listed for listed in self._all() if listed["DNSName"].lower() == dns_name), None)
        if live is None:
            if f".{self._read.aws.region}." not in dns_name and not dns_name.startswith("${"):
                raise UnseenError(f"{dns_name} is a balancer in another region.")
            return None
        classic = "LoadBalancerArn" not in live
        nodes = tuple(self._nodes(live))
        is_planned = dns_name in self._planned
        listeners = {} if is_planned else dict(self._classic_listeners(live) if classic else self._listeners(live))
        cross_zone = is_planned or len({node.subnet for node in nodes}) < 2 or self._cross_zone(live)
        public = live["Scheme"] != "internal"
        return Balancer(_id(live), dns_name, classic, public, cross_zone, nodes, listeners, fails_open=not classic)

    def _nodes(self, live: Json) -> Iterator[Interface]:
        groups = tuple(sorted(live.get("SecurityGroups", []))) or None
        owner = live["DNSName"].lower()
        network = self._networks.of(live.get("VpcId") or live.get("VPCId", ""))
        interfaces: list[Json] = []
        with suppress(UnseenError):
            interfaces = [nic for nic in network.managed_interfaces() if nic["Description"] == _description(live)]
        for subnet in live.get("Subnets") or [zone["SubnetId"] for zone in live["AvailabilityZones"]]:
            nodes = [interface_of(nic, _id(live), BALANCER, owner) for nic in interfaces if nic["SubnetId"] == subnet]
            yield from (replace(node, security_groups=groups) for node in nodes)
            if not nodes:
                dual_stack = live.get("IpAddressType") == "dualstack"
                ranges = tuple(cidr for cidr in network.subnet(subnet).ranges if cidr.version == 4 or dual_stack)
                label = f"{live['LoadBalancerName']} in {subnet}"
                public = None if live["Scheme"] == "internal" else somewhere(label)
                yield Interface(_id(live), BALANCER, subnet, ranges, groups, public, owner)

    def _cross_zone(self, live: Json) -> bool:
        if arn := live.get("LoadBalancerArn"):
            answer = self._read.call("elbv2", "describe_load_balancer_attributes", LoadBalancerArn=arn)
            return {"Key": CROSS_ZONE, "Value": "true"} in answer["Attributes"]
        answer = self._read.call("elb", "describe_load_balancer_attributes", LoadBalancerName=_id(live))
        return bool(answer["LoadBalancerAttributes"]["CrossZoneLoadBalancing"]["Enabled"])

    def _listeners(self, live: Json) -> Iterator[tuple[int, BalancerListener]]:
        for listener in self._read.pages("elbv2", "describe_listeners", "Listeners", LoadBalancerArn=_id(live)):
            group = _sole_target_group(listener) if live.get("Type", "network") == "network" else ""
            if not group and listener["Protocol"] in SPEAKS_TCP:
                yield listener["Port"], BalancerListener(listener["ListenerArn"])
            elif listener["Protocol"] in SPEAKS_TCP:
                certificates = tuple(c["CertificateArn"] for c in listener.get("Certificates", []))
                in_use = certificates if listener["Protocol"] in ENDS_TLS else ()
                yield listener["Port"], BalancerListener(group, in_use, tls_policy=listener.get("SslPolicy", ""))

    def _classic_listeners(self, live: Json) -> Iterator[tuple[int, BalancerListener]]:
        for listener in (description["Listener"] for description in live["ListenerDescriptions"]):
            certificates = (listener.get("SSLCertificateId", ""),) if listener["Protocol"].upper() in ENDS_TLS else ()
            yield (
                listener["LoadBalancerPort"],
                BalancerListener(f"{_id(live)}:{listener['InstancePort']}", certificates),
            )

    def target_group(self, key: str) -> TargetGroup:
        """`key` is a listener's ARN if that listener has no one target group."""
        if ":listener/app/" in key:
            raise UnseenError("Where an Application balancer's rules send a request is not read.")
        if ":listener/" in key:
            raise UnseenError("The listener shares its traffic among target groups, which is not followed.")
        return self._target_group(key) if key.startswith("arn:") else self._instances(*key.split(":"))

    def _target_group(self, arn: str) -> TargetGroup:
        groups = self._read.pages("elbv2", "describe_target_groups", "TargetGroups", PageSize=PAGE_SIZE)
        group = next((item for item in groups if item["TargetGroupArn"] == arn), None)
        if group is None:
            raise UnseenError(f"AWS does not list {arn}.")
        targets = []
        for item in self._read.call("elbv2", "describe_target_health", TargetGroupArn=arn)["TargetHealthDescriptions"]:
            name = item["Target"]["Id"]
            state = item["TargetHealth"]["State"]
            if "draining" not in state:
                port = item["Target"].get("Port") or group["Port"]
                targets.append(Target(name, port, self._machine(name), state == "unhealthy"))
        port = group.get("HealthCheckPort", "")
        check = HealthCheck(group["HealthCheckProtocol"], int(port) if port.isdecimal() else None)
        attributes = self._read.call("elbv2", "describe_target_group_attributes", TargetGroupArn=arn)["Attributes"]
        return TargetGroup(arn, tuple(targets), check, {"Key": KEEPS_CLIENT, "Value": "true"} in attributes)

    def _instances(self, name: str, port: str) -> TargetGroup:
        live = next(item for item in self.classic() if item["LoadBalancerName"] == name)
        states = self._read.call("elb", "describe_instance_health", LoadBalancerName=name)["InstanceStates"]
        # The other reason, ELB, is that of an instance that is still being registered.
        down = {s["InstanceId"] for s in states if s["State"] == "OutOfService" and s.get("ReasonCode") == "Instance"}
        ids = [instance["InstanceId"] for instance in live["Instances"]]
        protocol, __, rest = live["HealthCheck"]["Target"].partition(":")
        check = HealthCheck(protocol.upper(), int(rest.partition("/")[0]))
        targets = tuple(Target(target, int(port), self._machine(target), target in down) for target in ids)
        return TargetGroup(name, targets, check)

    def certificate(self, arn: str) -> Certificate | None:
        if ":acm:" not in arn:
            raise UnseenError("The names of a certificate in IAM are not read.")
        with tolerating("ResourceNotFoundException"):
            live = self._read.call("acm", "describe_certificate", CertificateArn=arn)["Certificate"]
            names = tuple(live.get("SubjectAlternativeNames") or [live["DomainName"]])
            return Certificate(names, live["Status"], live.get("NotAfter"))
        return None


def _sole_target_group(listener: Json) -> str:
    action = listener["DefaultActions"][0]
    groups = action.get("ForwardConfig", {}).get("TargetGroups") or [action]
    return str(groups[0]["TargetGroupArn"]) if len(groups) == 1 else ""


def _id(balancer: Json) -> str:
    return str(balancer.get("LoadBalancerArn") or balancer["LoadBalancerName"])


def _description(balancer: Json) -> str:
    """Return the description that AWS gives the balancer's interfaces."""
    return f"ELB {_id(balancer).rpartition(':loadbalancer/')[2]}"
