"""The settings of Kubernetes' own components."""

from __future__ import annotations

from .section import Section
from .software_spec import Components

NODE_PORTS = (30000, 32767)


def read_components(spec: Section) -> Components:
    _check_security(spec)
    return Components(_node_ports(spec), _proxy_mode(spec), spec.get("kubeDNS.replicas", 2))


def _node_ports(spec: Section) -> tuple[int, int]:
    key = "kubeAPIServer.serviceNodePortRange"
    text = spec.matching(key, r"\d{1,5}-\d{1,5}", "a range such as 30000-32767")
    low, high = map(int, text.split("-")) if text else NODE_PORTS
    if not 0 < low <= high < 1 << 16:
        spec.error(key, "value", f"{text} is not a range of ports. Write it like 30000-32767.")
    return low, high


def _proxy_mode(spec: Section) -> str:
    mode = spec.choice("kubeProxy.proxyMode", {mode: mode for mode in ("iptables", "nftables", "ipvs")}, "iptables")
    return mode if spec.get("kubeProxy.enabled", True) else ""


def _check_security(spec: Section) -> None:
    """Some settings would make every node's certificate an administrator's, and are never applied."""
    if "authorization.rbac" not in spec:
        message = "kOps before 1.36 reads this as allowing everything. Slipway always uses Node and RBAC authorization."
        spec.warning("authorization", "obsolete", f"{message} Write `authorization: {{rbac: {{}}}}`.")
    for key, safe in (
        ("anonymousAuth", "False"),
        ("authenticationTokenWebhook", "True"),
        ("authorizationMode", "Webhook"),
    ):
        if str(spec.get(f"kubelet.{key}", safe)).lower() != safe.lower():
            spec.warning(f"kubelet.{key}", "obsolete", "Kubelets always ask the API server who may call them.")
