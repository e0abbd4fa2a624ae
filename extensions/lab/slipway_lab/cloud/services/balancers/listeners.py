"""The listeners of Network Load Balancers."""

import secrets

from ...calls import Call, rule
from ...errors import require
from ...messages import Json
from ...world import Region
from .. import acm
from . import placement, records
from .network import MAXIMUM_TAGS
from .records import Balancer, Listener, Records, TargetGroup
from .tls_policies import TLS_POLICIES

_LISTENERS_PER_BALANCER = 50
_EXTRA_CERTIFICATES = 25
_DEFAULT_POLICY = "ELBSecurityPolicy-2016-08"
_GROUP_PROTOCOLS = {
    "TCP": ("TCP", "TCP_UDP"),
    "TLS": ("TCP", "TLS"),
    "UDP": ("UDP", "TCP_UDP"),
    "TCP_UDP": ("TCP_UDP",),
}
_ALPN_POLICIES = ("HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred", "None")
_TLS_ONLY = ("Certificates", "SslPolicy", "AlpnPolicy")


def _listener(call: Call) -> Listener:
    return records.get(call.region, Listener, call.params["ListenerArn"])


def _default_certificates(listener: Listener) -> list[str]:
    return [each["CertificateArn"] for each in listener.settings.get("Certificates", [])]


def _certificate_users(region: Region, arn: str) -> list[str]:
    using = (
        each for each in records.every(region, Listener) if arn in _default_certificates(each) + each.extra_certificates
    )
    return sorted({listener.settings["LoadBalancerArn"] for listener in using})


acm.certificate_users.append(_certificate_users)


def _checked(region: Region, balancer: Balancer, wanted: Json) -> Json:
    """Return a listener's settings with AWS's defaults filled in."""
    protocol, port = wanted.get("Protocol", ""), wanted.get("Port", 0)
    require(protocol in _GROUP_PROTOCOLS, "ValidationError", f"A listener's protocol is one of {[*_GROUP_PROTOCOLS]}.")
    require(1 <= port <= 65535, "ValidationError", "A listener needs a port from 1 to 65535.")
    actions = [_checked_action(region, balancer, protocol, wanted["DefaultActions"])]
    settings = {"LoadBalancerArn": balancer.arn, "Protocol": protocol, "Port": port, "DefaultActions": actions}
    if protocol == "TLS":
        return settings | _checked_tls(region, wanted)
    require(
        not any(map(wanted.get, _TLS_ONLY)), "ValidationError", f"A {protocol} listener has no certificate or policy."
    )
    return settings


def _checked_tls(region: Region, wanted: Json) -> Json:
    certificates, policy = wanted.get("Certificates", []), wanted.get("SslPolicy", _DEFAULT_POLICY)
    require(len(certificates) == 1, "ValidationError", "A TLS listener needs exactly one default certificate.")
    acm.check_usable(region, certificates[0]["CertificateArn"])
    require(policy in TLS_POLICIES, "SSLPolicyNotFound", f"There is no policy {policy}.")
    alpn = wanted.get("AlpnPolicy") or None
    require(
        not alpn or (len(alpn) == 1 and alpn[0] in _ALPN_POLICIES), "ALPNPolicyNotFound", f"There is no policy {alpn}."
    )
    return {
        "Certificates": [{"CertificateArn": certificates[0]["CertificateArn"]}],
        "SslPolicy": policy,
        "AlpnPolicy": alpn,
    }


def _checked_action(region: Region, balancer: Balancer, protocol: str, actions: list[Json]) -> Json:
    require(
        [each["Type"] for each in actions] == ["forward"], "InvalidLoadBalancerAction", "One forward action is needed."
    )
    named = [actions[0], *actions[0].get("ForwardConfig", {}).get("TargetGroups", [])]
    arns = {each["TargetGroupArn"] for each in named if "TargetGroupArn" in each}
    require(len(arns) == 1, "ValidationError", "A listener forwards to exactly one target group.")
    group = records.get(region, TargetGroup, arns.pop())
    fits = group.settings["Protocol"] in _GROUP_PROTOCOLS[protocol]
    require(fits, "IncompatibleProtocols", f"A {protocol} listener cannot use a {group.settings['Protocol']} group.")
    same_network = group.settings["VpcId"] == balancer.placement.vpc_id
    require(same_network, "InvalidConfigurationRequest", "The target group is in another VPC.")
    others = set(records.balancers_using(region, group.arn)) - {balancer.arn}
    require(not others, "TargetGroupAssociationLimit", f"{group.arn} serves another balancer.")
    forward = {"TargetGroups": [{"TargetGroupArn": group.arn}], "TargetGroupStickinessConfig": {"Enabled": False}}
    return {"Type": "forward", "TargetGroupArn": group.arn, "Order": actions[0].get("Order"), "ForwardConfig": forward}


def _on_port(region: Region, settings: Json) -> Listener | None:
    siblings = records.listeners_of(region, settings["LoadBalancerArn"])
    return next((each for each in siblings if each.settings["Port"] == settings["Port"]), None)


def _described(*listeners: Listener) -> Json:
    return {"Listeners": [each.settings | {"ListenerArn": each.arn} for each in listeners]}


def _attributes(protocol: str) -> dict[str, str]:
    # A TLS listener's idle timeout is fixed.
    return {"tcp.idle_timeout.seconds": "350"} if protocol.startswith("TCP") else {}


@rule("elbv2", "CreateListener")
def create_listener(call: Call) -> Json:
    region, balancer = call.region, records.get(call.region, Balancer, call.params["LoadBalancerArn"])
    settings = _checked(region, balancer, call.params)
    if twin := _on_port(region, settings):
        require(twin.settings == settings, "DuplicateListener", f"Port {settings['Port']} has another listener.")
        return _described(twin)
    room = len(records.listeners_of(region, balancer.arn)) < _LISTENERS_PER_BALANCER
    require(room, "TooManyListeners", f"A balancer has at most {_LISTENERS_PER_BALANCER} listeners.")
    arn = f"{balancer.arn.replace(':loadbalancer/', ':listener/')}/{secrets.token_hex(8)}"
    listener = Listener(arn, settings, _attributes(settings["Protocol"]))
    placement.add_tags(listener.tags, call.params.get("Tags", []), MAXIMUM_TAGS)
    region.state(Records)[arn] = listener
    return _described(listener)


@rule("elbv2", "ModifyListener")
def modify_listener(call: Call) -> Json:
    listener = _listener(call)
    protocol = call.params.get("Protocol") or listener.settings["Protocol"]
    kept = {name: value for name, value in listener.settings.items() if protocol == "TLS" or name not in _TLS_ONLY}
    settings = _checked(call.region, records.get(call.region, Balancer, kept["LoadBalancerArn"]), kept | call.params)
    twin = _on_port(call.region, settings)
    require(twin is None or twin is listener, "DuplicateListener", f"Port {settings['Port']} has another listener.")
    if protocol != listener.settings["Protocol"]:
        listener.attributes, listener.extra_certificates = _attributes(protocol), []
    listener.settings = settings
    return _described(listener)


@rule("elbv2", "DeleteListener")
def delete_listener(call: Call) -> Json:
    del call.region.state(Records)[_listener(call).arn]
    return {}


@rule("elbv2", "DescribeListeners")
def describe_listeners(call: Call) -> Json:
    balancer_arn, arns = call.params.get("LoadBalancerArn"), call.params.get("ListenerArns", [])
    require(bool(balancer_arn) != bool(arns), "ValidationError", "Give either a balancer's ARN or listeners' ARNs.")
    if balancer_arn:
        return _described(*records.listeners_of(call.region, records.get(call.region, Balancer, balancer_arn).arn))
    return _described(*(records.get(call.region, Listener, arn) for arn in arns))


@rule("elbv2", "AddListenerCertificates")
def add_listener_certificates(call: Call) -> Json:
    listener, arns = _listener(call), [each["CertificateArn"] for each in call.params["Certificates"]]
    require(listener.settings["Protocol"] == "TLS", "ValidationError", "Only a TLS listener has certificates.")
    for arn in arns:
        acm.check_usable(call.region, arn)
    extra = list(dict.fromkeys(listener.extra_certificates + arns))
    require(len(extra) <= _EXTRA_CERTIFICATES, "TooManyCertificates", f"At most {_EXTRA_CERTIFICATES} can be added.")
    listener.extra_certificates = extra
    return {"Certificates": [{"CertificateArn": arn, "IsDefault": False} for arn in arns]}


@rule("elbv2", "RemoveListenerCertificates")
def remove_listener_certificates(call: Call) -> Json:
    listener, arns = _listener(call), {each["CertificateArn"] for each in call.params["Certificates"]}
    only_default = arns & set(_default_certificates(listener)) - set(listener.extra_certificates)
    require(not only_default, "OperationNotPermitted", "The default certificate cannot be removed.")
    listener.extra_certificates = [arn for arn in listener.extra_certificates if arn not in arns]
    return {}


@rule("elbv2", "DescribeListenerCertificates")
def describe_listener_certificates(call: Call) -> Json:
    listener = _listener(call)
    default = [{"CertificateArn": arn, "IsDefault": True} for arn in _default_certificates(listener)]
    return {
        "Certificates": default + [{"CertificateArn": arn, "IsDefault": False} for arn in listener.extra_certificates]
    }
