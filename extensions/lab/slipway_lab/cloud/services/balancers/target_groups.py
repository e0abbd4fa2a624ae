"""Target groups, their targets, and the states that those pass through."""

import secrets
from ipaddress import ip_address, ip_network

from ...calls import Call, rule
from ...errors import AwsError, require
from ...messages import Json
from ...world import Region, reconciler
from ..ec2 import lifecycle
from . import health, placement, records
from .network import MAXIMUM_TAGS
from .records import Balancer, Records, Target, TargetGroup

_PROTOCOLS = ("TCP", "TLS", "UDP", "TCP_UDP", "HTTP", "HTTPS")
_PRIVATE_RANGES = [ip_network(each) for each in ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16")]
_HTTP_ONLY = ("HealthCheckPath", "Matcher")
_CHECK_DEFAULTS = {
    "HealthCheckProtocol": "TCP",
    "HealthCheckPort": "traffic-port",
    "HealthCheckEnabled": True,
    "HealthCheckIntervalSeconds": 30,
    "HealthCheckTimeoutSeconds": 10,
    "HealthyThresholdCount": 5,
    "UnhealthyThresholdCount": 2,
}
_CHECK_RANGES = {
    "HealthCheckIntervalSeconds": range(5, 301),
    "HealthCheckTimeoutSeconds": range(2, 121),
    "HealthyThresholdCount": range(2, 11),
    "UnhealthyThresholdCount": range(2, 11),
}
_ATTRIBUTES = {
    "deregistration_delay.connection_termination.enabled": "false",
    "deregistration_delay.timeout_seconds": "300",
    "load_balancing.cross_zone.enabled": "use_load_balancer_configuration",
    "proxy_protocol_v2.enabled": "false",
    "stickiness.enabled": "false",
    "stickiness.type": "source_ip",
    "target_group_health.dns_failover.minimum_healthy_targets.count": "1",
    "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count": "1",
    "target_health_state.unhealthy.connection_termination.enabled": "true",
    "target_health_state.unhealthy.draining_interval_seconds": "0",
}


def _group(call: Call) -> TargetGroup:
    return records.get(call.region, TargetGroup, call.params["TargetGroupArn"])


def _with_check(settings: Json, params: Json) -> Json:
    merged = settings | {name: params[name] for name in (*_CHECK_DEFAULTS, *_HTTP_ONLY) if name in params}
    protocol = merged["HealthCheckProtocol"]
    require(protocol in ("TCP", "HTTP", "HTTPS"), "ValidationError", f"{protocol} cannot be used for health checks.")
    require(merged["HealthCheckEnabled"], "ValidationError", "Health checks cannot be turned off.")
    for name, allowed in _CHECK_RANGES.items():
        require(merged[name] in allowed, "ValidationError", f"{name} is from {allowed[0]} to {allowed[-1]}.")
    in_time = merged["HealthCheckTimeoutSeconds"] <= merged["HealthCheckIntervalSeconds"]
    require(in_time, "ValidationError", "The health check's timeout must not be longer than its interval.")
    if protocol != "TCP":
        return {"HealthCheckPath": "/", "Matcher": {"HttpCode": "200-399"}} | merged
    require(not any(name in params for name in _HTTP_ONLY), "ValidationError", "A TCP check has no path or matcher.")
    return {name: value for name, value in merged.items() if name not in _HTTP_ONLY}


def new_group(region: Region, arn: str, params: Json) -> TargetGroup:
    protocol, kind = params.get("Protocol", ""), params.get("TargetType", "instance")
    require(kind in ("instance", "ip"), "NotModelled", "The lab has only targets of type instance and ip.")
    require(
        protocol in _PROTOCOLS and 1 <= params.get("Port", 0) <= 65535,
        "ValidationError",
        "A protocol and a port are needed.",
    )
    require(params.get("VpcId") in region.ec2.vpcs, "ValidationError", f"The VPC '{params.get('VpcId')}' is not found")
    settings = {
        "TargetGroupName": params["Name"],
        "Protocol": protocol,
        "Port": params["Port"],
        "VpcId": params["VpcId"],
        "TargetType": kind,
        "IpAddressType": params.get("IpAddressType", "ipv4"),
    }
    preserved = kind == "instance" or protocol not in ("TCP", "TLS")
    attributes = _ATTRIBUTES | {"preserve_client_ip.enabled": str(preserved).lower()}
    # The default timeout gives way to a shorter interval.
    timeout = {"HealthCheckTimeoutSeconds": min(10, params.get("HealthCheckIntervalSeconds", 10))}
    return TargetGroup(arn, _with_check(settings | _CHECK_DEFAULTS | timeout, params), attributes)


def _described(region: Region, *groups: TargetGroup) -> Json:
    return {
        "TargetGroups": [
            each.settings | {"TargetGroupArn": each.arn, "LoadBalancerArns": records.balancers_using(region, each.arn)}
            for each in groups
        ]
    }


@rule("elbv2", "CreateTargetGroup")
def create_target_group(call: Call) -> Json:
    region, name = call.region, call.params["Name"]
    placement.check_name(name.removeprefix("internal-") if len(name) <= 32 else name)
    group = new_group(
        region, region.arn("elasticloadbalancing", f"targetgroup/{name}/{secrets.token_hex(8)}"), call.params
    )
    if twin := records.named(region, TargetGroup, name):
        require(twin.settings == group.settings, "DuplicateTargetGroupName", f"{name} exists with other settings.")
        return _described(region, twin)
    placement.add_tags(group.tags, call.params.get("Tags", []), MAXIMUM_TAGS)
    region.state(Records)[group.arn] = group
    return _described(region, group)


@rule("elbv2", "ModifyTargetGroup")
def modify_target_group(call: Call) -> Json:
    group = _group(call)
    group.settings = _with_check(group.settings, call.params)
    return _described(call.region, group)


@rule("elbv2", "DeleteTargetGroup")
def delete_target_group(call: Call) -> Json:
    arn = call.params["TargetGroupArn"]
    require(not records.balancers_using(call.region, arn), "ResourceInUse", f"{arn} is in use by a listener.")
    call.region.state(Records).pop(arn, None)
    return {}


@rule("elbv2", "DescribeTargetGroups")
def describe_target_groups(call: Call) -> Json:
    region, params = call.region, call.params
    groups = records.selected(region, TargetGroup, params.get("TargetGroupArns", []), params.get("Names", []))
    if "LoadBalancerArn" in params:
        balancer = records.get(region, Balancer, params["LoadBalancerArn"])
        groups = [each for each in groups if balancer.arn in records.balancers_using(region, each.arn)]
    return _described(region, *groups)


def _key(group: TargetGroup, target: Json) -> tuple[str, int]:
    return target["Id"], target.get("Port") or group.settings["Port"]


def _zone_of(region: Region, group: TargetGroup, target: Json) -> str:
    """Check that a target may be registered, and return its zone."""
    vpc_id, name = group.settings["VpcId"], target["Id"]
    if group.settings["TargetType"] == "instance":
        instance = region.ec2.get_instance_by_id(name)
        usable = instance and instance.state == "running" and instance.vpc_id == vpc_id
        require(usable, "InvalidTarget", f"{name} is not a running instance in {vpc_id}.")
        return str(instance.availability_zone)
    try:
        address = ip_address(name)
    except ValueError as error:
        raise AwsError("InvalidTarget", f"{name} is not an address.") from error
    for subnet in region.ec2.describe_subnets():
        if subnet.vpc_id == vpc_id and address in subnet.cidr:
            return str(subnet.availability_zone)
    require(any(address in each for each in _PRIVATE_RANGES), "InvalidTarget", f"{name} is not a private address.")
    require(
        target.get("AvailabilityZone"), "ValidationError", f"{name} is in no subnet of {vpc_id}, so it needs a zone."
    )
    return str(target["AvailabilityZone"])


@rule("elbv2", "RegisterTargets")
def register_targets(call: Call) -> Json:
    group = _group(call)
    require(call.params["Targets"], "ValidationError", "Targets cannot be empty.")
    zones = {_key(group, each): _zone_of(call.region, group, each) for each in call.params["Targets"]}
    for key, zone in zones.items():
        if key not in group.targets or group.targets[key].draining:
            group.targets[key] = Target(zone, call.cloud.now())
    return {}


@rule("elbv2", "DeregisterTargets")
def deregister_targets(call: Call) -> Json:
    group = _group(call)
    require(call.params["Targets"], "ValidationError", "Targets cannot be empty.")
    for target in call.params["Targets"]:
        _drain(call.region, group, _key(group, target))
    return {}


def _drain(region: Region, group: TargetGroup, key: tuple[str, int]) -> None:
    target = group.targets.get(key)
    if target and not target.draining:
        target.draining = True
        region.cloud.touch("elbv2")
        # It may have been registered anew in the meantime.
        region.cloud.later("elbv2", lambda: group.targets.get(key) is target and group.targets.pop(key))


@reconciler
def drain_ended_instances(region: Region) -> None:
    for group in records.every(region, TargetGroup):
        for key in group.targets if group.settings["TargetType"] == "instance" else ():
            if region.ec2.get_instance(key[0]).state in lifecycle.ENDED:
                _drain(region, group, key)


@rule("elbv2", "DescribeTargetHealth")
def describe_target_health(call: Call) -> Json:
    group, descriptions = _group(call), []
    check_port = group.settings["HealthCheckPort"]
    for key in [_key(group, each) for each in call.params.get("Targets", [])] or group.targets:
        (name, port), target = key, group.targets.get(key)
        state, reason = _health(call.region, group, key)
        zone = target.zone if target and group.settings["TargetType"] == "ip" else None
        descriptions.append(
            {
                "Target": {"Id": name, "Port": port, "AvailabilityZone": zone},
                "HealthCheckPort": str(port) if check_port == "traffic-port" else check_port,
                "TargetHealth": {"State": state, "Reason": reason},
            }
        )
    return {"TargetHealthDescriptions": descriptions}


def _health(region: Region, group: TargetGroup, key: tuple[str, int]) -> tuple[str, str | None]:
    target, instance = group.targets.get(key), region.ec2.get_instance_by_id(key[0])
    if target is None:
        return "unused", "Target.NotRegistered"
    if target.draining:
        return "draining", "Target.DeregistrationInProgress"
    placements = [records.get(region, Balancer, arn).placement for arn in records.balancers_using(region, group.arn)]
    if not any(target.zone in ("all", *each.zones) for each in placements):
        return "unused", "Target.NotInUse"
    if instance and instance.state != "running":
        return "unused", "Target.InvalidState"
    healthy = health.verdict(region.cloud, group.arn, *key, target.registered_at)
    if healthy is None or placements[0].state != "active":
        return "initial", "Elb.InitialHealthChecking"
    return ("healthy", None) if healthy else ("unhealthy", "Target.FailedHealthChecks")
