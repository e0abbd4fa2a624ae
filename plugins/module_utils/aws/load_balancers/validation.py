"""What is wrong with a request for a balancer, as far as that shows without asking AWS."""

from __future__ import annotations

import re

from ..placeholders import is_placeholder, placeholder_problems
from ..problems import choice_problems, located, range_problems, repeated
from ..tags import tag_problems
from .model import HealthCheck, Listener, LoadBalancer, TargetGroup

NETWORK_PROTOCOLS = ("TCP", "TLS", "UDP", "TCP_UDP")
CLASSIC_PROTOCOLS = ("TCP", "SSL", "HTTP", "HTTPS")
ALPN_POLICIES = ("HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred", "None")

# The fields that only the other type of balancer has.
_FOREIGN_FIELDS = {
    "network": (
        "health_check",
        "instances",
        "idle_timeout",
        "draining_timeout",
        "instance_port",
        "instance_protocol",
        "interval",
    ),
    "classic": (
        "target_groups",
        "ip_address_type",
        "attributes",
        "target_group",
        "alpn_policy",
        "allocation_id",
        "private_address",
    ),
}


def spelled(protocol: str | None, balancer_type: str) -> str | None:
    """Return a protocol as that type of balancer spells it."""
    upper = protocol.upper() if protocol else None
    if upper in ("SSL", "TLS"):
        return "SSL" if balancer_type == "classic" else "TLS"
    return upper


def request_problems(balancer: LoadBalancer, region: str, check: bool) -> list[str]:
    if balancer.type not in _FOREIGN_FIELDS:
        return choice_problems("type", balancer.type, _FOREIGN_FIELDS)
    listeners = balancer.listeners or ()
    groups = balancer.target_groups or ()
    problems = located(f"load balancer {balancer.name}", _balancer_problems(balancer))
    for listener in listeners:
        problems += located(f"listener {listener.port}", _listener_problems(listener, balancer.type, region))
    for group in groups:
        problems += located(f"target group {group.name}", _target_group_problems(group))
    both = " For TCP and UDP together, use TCP_UDP." if balancer.type == "network" else ""
    for port in repeated(listener.port for listener in listeners):
        problems.append(
            f"listener {port}: the port is listed more than once, and can have one listener. Keep one.{both}"
        )
    for name in repeated(group.name for group in groups):
        problems.append(f"target group {name}: it is listed more than once. Keep one.")
    references = [
        *(value for one in balancer.subnets or () for value in (one.id, one.allocation_id, one.private_address)),
        *(balancer.security_groups or ()),
        *(balancer.instances or ()),
        *(value for one in listeners for value in (one.target_group, *(one.certificates or ()))),
        *(target.id for group in groups for target in group.targets or ()),
    ]
    return problems + placeholder_problems(references, check)


def _balancer_problems(balancer: LoadBalancer) -> list[str]:
    problems = _name_problems(balancer.name) + _tag_problems(dict(balancer.tags))
    if balancer.name.startswith("internal-") and balancer.type == "network":
        problems.append("AWS keeps names that start with internal- for itself. Choose another.")
    for part in (balancer, balancer.access_logs, *(balancer.subnets or ())):
        problems += _misplaced(part, balancer.type)
    problems += choice_problems("scheme", balancer.scheme, ("internet-facing", "internal"))
    problems += choice_problems("ip_address_type", balancer.ip_address_type, ("ipv4", "dualstack"))
    problems += range_problems("idle_timeout", balancer.idle_timeout, 1, 4000)
    problems += range_problems("draining_timeout", balancer.draining_timeout, 0, 3600)
    problems += range_problems("the number of security groups", len(balancer.security_groups or ()), 0, 5)
    if balancer.subnets is not None and not balancer.subnets:
        problems.append("subnets is empty. Give at least one, or leave the option out.")
    problems += [
        f"{one} is listed twice. Keep one." for one in repeated(subnet.id for subnet in balancer.subnets or ())
    ]
    logs = balancer.access_logs
    if logs and logs.enabled and not logs.bucket:
        problems.append("access logs need a bucket. Give one.")
    if logs and logs.interval not in (None, 5, 60):
        problems.append(f"the interval of access logs is {logs.interval}. Use 5 or 60.")
    return problems + (_health_check_problems(balancer.health_check, "classic") if balancer.health_check else [])


def _listener_problems(listener: Listener, balancer_type: str, region: str) -> list[str]:
    protocols = CLASSIC_PROTOCOLS if balancer_type == "classic" else NETWORK_PROTOCOLS
    problems = _misplaced(listener, balancer_type) + range_problems("port", listener.port, 1, 65535)
    problems += range_problems("instance_port", listener.instance_port, 1, 65535)
    problems += choice_problems("protocol", spelled(listener.protocol, balancer_type), protocols)
    problems += choice_problems("instance_protocol", spelled(listener.instance_protocol, "classic"), CLASSIC_PROTOCOLS)
    problems += choice_problems("alpn_policy", listener.alpn_policy, ALPN_POLICIES)
    certificates = listener.certificates or ()
    if balancer_type == "classic" and len(certificates) > 1:
        problems.append("a Classic listener takes one certificate. Keep one, or use a Network balancer.")
    for certificate in (one for one in certificates if not is_placeholder(one)):
        arn = re.fullmatch(r"arn:[^:]+:(?:acm|iam):([^:]*):[^:]*:.+", certificate)
        if not arn:
            problems.append(f"{certificate} is not a certificate's ARN. Give the ARN that ACM or IAM shows.")
        elif region and arn[1] not in ("", region):
            problems.append(f"the certificate {certificate} is in {arn[1]}. Request or import one in {region}.")
    return problems


def _target_group_problems(group: TargetGroup) -> list[str]:
    problems = _name_problems(group.name) + _tag_problems(dict(group.tags))
    problems += choice_problems("protocol", spelled(group.protocol, "network"), NETWORK_PROTOCOLS)
    problems += choice_problems("target_type", group.target_type, ("instance", "ip", "alb"))
    problems += choice_problems("ip_address_type", group.ip_address_type, ("ipv4", "ipv6"))
    for port in (group.port, *(target.port for target in group.targets or ())):
        problems += range_problems("port", port, 1, 65535)
    return problems + (_health_check_problems(group.health_check, "network") if group.health_check else [])


def _health_check_problems(check: HealthCheck, balancer_type: str) -> list[str]:
    classic = balancer_type == "classic"
    protocols = CLASSIC_PROTOCOLS if classic else ("TCP", "HTTP", "HTTPS")
    problems = choice_problems("protocol", spelled(check.protocol, balancer_type), protocols)
    if str(check.port).isdecimal():
        problems += range_problems("port", int(str(check.port)), 1, 65535)
    elif check.port is not None and (classic or check.port != "traffic-port"):
        problems.append(f"port is {check.port}. Use a number{'' if classic else ', or traffic-port'}.")
    problems += range_problems("interval", check.interval, 5, 300)
    problems += range_problems("timeout", check.timeout, 2, 60 if classic else 120)
    problems += range_problems("healthy_threshold", check.healthy_threshold, 2, 10)
    problems += range_problems("unhealthy_threshold", check.unhealthy_threshold, 2, 10)
    if check.path is not None and not check.path.startswith("/"):
        problems.append(f"path is {check.path!r}. Start it with a slash.")
    if check.success_codes is not None and classic:
        problems.append("success_codes is for target groups: a Classic balancer expects 200. Leave it out.")
    elif check.success_codes is not None and not re.fullmatch(r"[2-5]\d\d([-,][2-5]\d\d)*", check.success_codes):
        problems.append(
            f"success_codes is {check.success_codes!r}. Write codes from 200 to 599, as 200,204 or 200-299."
        )
    return [f"the health check's {problem}" for problem in problems]


def _misplaced(part: object, balancer_type: str) -> list[str]:
    other = "network" if balancer_type == "classic" else "classic"
    return [
        f"{field} is for a {other} balancer, and this one is {balancer_type}. Leave it out, or set type to {other}."
        for field in _FOREIGN_FIELDS[balancer_type]
        if getattr(part, field, None) not in (None, {}, (), [])
    ]


def _name_problems(name: str) -> list[str]:
    if re.fullmatch(r"(?!-)[A-Za-z0-9-]{1,32}(?<!-)", name):
        return []
    return ["the name is not valid. Use up to 32 letters, digits and hyphens, with no hyphen first or last."]


def _tag_problems(tags: dict[str, str]) -> list[str]:
    return tag_problems(tags) + [
        f"the tag {key} holds a character that balancers refuse. Use letters, digits, spaces and _.:/=+-@"
        for key, value in tags.items()
        if re.search(r"[^\w .:/=+@-]", key + value)
    ]
