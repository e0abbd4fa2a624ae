"""The live balancers of a VPC, with their listeners, targets and certificates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from .....module_utils.aws.session import AwsError, Json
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
from .network import LiveNetwork, interface_of
from .reader import Reader

CROSS_ZONE = "load_balancing.cross_zone.enabled"
KEEPS_CLIENT = "preserve_client_ip.enabled"
ENDS_TLS = ("TLS", "SSL", "HTTPS")
SPEAKS_TCP = ("TCP", "TCP_UDP", "HTTP", *ENDS_TLS)


class LiveBalancers:
    def __init__(self, read: Reader, network: LiveNetwork, machine: Callable[[str], Interface | None]) -> None:
        """`machine` finds one of the cluster's running machines by its id or address."""
        self._read = read
        self._network = network
        self._machine = machine

    def modern(self) -> list[Json]:
        return self._read.pages("elbv2", "describe_load_balancers", "LoadBalancers")

    def classic(self) -> list[Json]:
        return self._read.pages("elb", "describe_load_balancers", "LoadBalancerDescriptions")

    def _all(self) -> Iterator[Json]:
        yield from self.modern()
        yield from self.classic()

    def dns_name_of(self, name: str, kind: str = "") -> str:
        listed = self.classic() if kind == "classic" else self.modern() if kind else self._all()
        return next((str(one["DNSName"]).lower() for one in listed if one["LoadBalancerName"] == name), "")

    def node_at(self, address: str) -> Interface | None:
        for found in self._network.managed_interfaces():
            node = interface_of(found, "", BALANCER)
            if any(one and one.label == address for one in (*node.addresses, node.public)):
                owners = (one for one in self._all() if found["Description"] == _description(one))
                if (owner := next(owners, None)) and (balancer := self.balancer(owner["DNSName"].lower())):
                    return next(one for one in balancer.nodes if one.addresses == node.addresses)
        return None

    def balancer(self, dns_name: str) -> Balancer | None:
        found = next((one for one in self._all() if one["DNSName"].lower() == dns_name), None)
        if found is None:
            if f".{self._read.aws.region}." not in dns_name and not dns_name.startswith("${"):
                raise UnseenError(f"{dns_name} is a balancer in another region.")
            return None
        if (found.get("VpcId") or found.get("VPCId")) != self._network.vpc:
            raise UnseenError(f"{found['LoadBalancerName']} is a balancer in another VPC.")
        classic = "LoadBalancerArn" not in found
        nodes = tuple(self._nodes(found))
        if found.get("Type", "network") != "network":
            raise UnseenError(f"{found['LoadBalancerName']} is an {found['Type']} balancer, whose rules are not read.")
        listeners = dict(self._classic_listeners(found) if classic else self._listeners(found))
        cross_zone = len({node.subnet for node in nodes}) < 2 or self._cross_zone(found)
        public = found["Scheme"] != "internal"
        return Balancer(_id(found), dns_name, classic, public, cross_zone, nodes, listeners, fails_open=not classic)

    def _nodes(self, found: Json) -> Iterator[Interface]:
        groups = tuple(sorted(found.get("SecurityGroups", []))) or None
        owner = found["DNSName"].lower()
        own: list[Json] = []
        with suppress(UnseenError):
            own = [one for one in self._network.managed_interfaces() if one["Description"] == _description(found)]
        for subnet in found.get("Subnets") or [zone["SubnetId"] for zone in found["AvailabilityZones"]]:
            nodes = [interface_of(one, _id(found), BALANCER, owner) for one in own if one["SubnetId"] == subnet]
            yield from (replace(node, security_groups=groups) for node in nodes)
            if not nodes:
                dual_stack = found.get("IpAddressType") == "dualstack"
                ranges = tuple(one for one in self._network.subnet(subnet).ranges if one.version == 4 or dual_stack)
                public = (
                    somewhere(f"{found['LoadBalancerName']} in {subnet}") if found["Scheme"] != "internal" else None
                )
                yield Interface(_id(found), BALANCER, subnet, ranges, groups, public, owner)

    def _cross_zone(self, found: Json) -> bool:
        if arn := found.get("LoadBalancerArn"):
            answer = self._read.call("elbv2", "describe_load_balancer_attributes", LoadBalancerArn=arn)
            return {"Key": CROSS_ZONE, "Value": "true"} in answer["Attributes"]
        answer = self._read.call("elb", "describe_load_balancer_attributes", LoadBalancerName=_id(found))
        return bool(answer["LoadBalancerAttributes"]["CrossZoneLoadBalancing"]["Enabled"])

    def _listeners(self, found: Json) -> Iterator[tuple[int, BalancerListener]]:
        for one in self._read.pages("elbv2", "describe_listeners", "Listeners", LoadBalancerArn=_id(found)):
            action = one["DefaultActions"][0]
            group = action.get("TargetGroupArn") or action["ForwardConfig"]["TargetGroups"][0]["TargetGroupArn"]
            if one["Protocol"] in SPEAKS_TCP:
                certificates = tuple(c["CertificateArn"] for c in one.get("Certificates", []))
                yield one["Port"], BalancerListener(group, certificates if one["Protocol"] in ENDS_TLS else ())

    def _classic_listeners(self, found: Json) -> Iterator[tuple[int, BalancerListener]]:
        for one in (description["Listener"] for description in found["ListenerDescriptions"]):
            certificates = (one.get("SSLCertificateId", ""),) if one["Protocol"].upper() in ENDS_TLS else ()
            yield one["LoadBalancerPort"], BalancerListener(f"{_id(found)}:{one['InstancePort']}", certificates)

    def target_group(self, key: str) -> TargetGroup:
        return self._target_group(key) if key.startswith("arn:") else self._instances(*key.split(":"))

    def _target_group(self, arn: str) -> TargetGroup:
        found = self._read.pages("elbv2", "describe_target_groups", "TargetGroups")
        group = next((one for one in found if one["TargetGroupArn"] == arn), None)
        if group is None:
            raise UnseenError(f"AWS does not list {arn}.")
        targets = []
        for one in self._read.call("elbv2", "describe_target_health", TargetGroupArn=arn)["TargetHealthDescriptions"]:
            name = one["Target"]["Id"]
            state = one["TargetHealth"]["State"]
            if "draining" not in state:
                port = one["Target"].get("Port") or group["Port"]
                targets.append(Target(name, port, self._machine(name), state == "unhealthy"))
        port = group.get("HealthCheckPort", "")
        check = HealthCheck(group["HealthCheckProtocol"], int(port) if port.isdecimal() else None)
        attributes = self._read.call("elbv2", "describe_target_group_attributes", TargetGroupArn=arn)["Attributes"]
        return TargetGroup(arn, tuple(targets), check, {"Key": KEEPS_CLIENT, "Value": "true"} in attributes)

    def _instances(self, name: str, port: str) -> TargetGroup:
        found = next(one for one in self.classic() if one["LoadBalancerName"] == name)
        states = self._read.call("elb", "describe_instance_health", LoadBalancerName=name)["InstanceStates"]
        # The other reason, ELB, is that of an instance that is still being registered.
        down = {s["InstanceId"] for s in states if s["State"] == "OutOfService" and s.get("ReasonCode") == "Instance"}
        ids = [instance["InstanceId"] for instance in found["Instances"]]
        protocol, _, rest = found["HealthCheck"]["Target"].partition(":")
        check = HealthCheck(protocol.upper(), int(rest.partition("/")[0]))
        return TargetGroup(name, tuple(Target(one, int(port), self._machine(one), one in down) for one in ids), check)

    def certificate(self, arn: str) -> Certificate | None:
        if ":acm:" not in arn:
            raise UnseenError("The names of a certificate in IAM are not read.")
        try:
            found = self._read.call("acm", "describe_certificate", CertificateArn=arn)["Certificate"]
        except AwsError as error:
            if error.code == "ResourceNotFoundException":
                return None
            raise
        names = tuple(found.get("SubjectAlternativeNames") or [found["DomainName"]])
        return Certificate(names, found["Status"], found.get("NotAfter"))


def _id(balancer: Json) -> str:
    return str(balancer.get("LoadBalancerArn") or balancer["LoadBalancerName"])


def _description(balancer: Json) -> str:
    """That of its interfaces."""
    return f"ELB {_id(balancer).rpartition(':loadbalancer/')[2]}"
