"""The plan file. Its keys are a contract: add to them, and never change one. docs/plan-file.md describes them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...module_utils.changes import Change
from ...module_utils.errors import SlipwayError
from ...module_utils.files import ensure_file
from ..manifest.findings import Finding, Findings
from ..model.aws.partitions import endpoint
from ..model.flows import ADMIN_TO_API, OPERATOR_TO_API, Flow
from ..model.plan import Plan

FORMAT_VERSION = 1
NOT_PROVED = "This hop is derived from the flow; it has not been traced over the cloud's resources."

_EMPTY: dict[str, Any] = {
    **dict.fromkeys(("cluster", "cloud", "region", "kubernetes_version"), ""),
    **{key: [] for key in ("subnets", "instance_groups", "load_balancers", "firewall", "dns_records")},
    **{key: [] for key in ("assets", "images", "flows")},
    "bootstrap": {"servers": [], "api_server_addresses": [], "certificate_names": [], "sts_endpoint": ""},
    "api": {"server": "", "admin_server": "", "certificate_names": []},
    "proxy": None,
}


def plan_document(plan: Plan | None, findings: Findings, changes: list[Change] | None = None) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        **_EMPTY,
        **(_contents(plan) if plan else {}),
        "findings": [_finding(finding) for finding in (*findings.errors, *findings.warnings)],
        "changes": None if changes is None else [summary(change) for change in changes],
    }


def summary(change: Change) -> dict[str, str]:
    return {"action": change.action, "kind": change.kind, "name": change.name}


def write_plan_file(path: Path, document: dict[str, Any]) -> None:
    try:
        ensure_file(path, json.dumps(document, indent=2).encode() + b"\n", 0o644)
    except OSError as error:
        raise SlipwayError(f"Cannot write the plan to {path}: {error.strerror}. Set slipway_plan_file.") from None


def _finding(finding: Finding) -> dict[str, str]:
    message = f"{finding.place}: {finding.message}" if finding.place else finding.message
    return {"code": finding.code, "severity": finding.severity, "field": finding.field, "message": message}


def _contents(plan: Plan) -> dict[str, Any]:
    cluster = plan.cluster
    return {
        "cluster": cluster.name,
        "cloud": cluster.cloud,
        "region": cluster.region,
        "kubernetes_version": cluster.software.kubernetes,
        "subnets": [
            {"name": subnet.name, "zone": subnet.zone or None, "cidr": subnet.cidr or None, "shared": bool(subnet.id)}
            for subnet in cluster.network.subnets
        ],
        "instance_groups": [
            {
                "name": group.spec.name,
                "role": group.spec.role,
                "cloud_name": group.name,
                "min_size": group.spec.min_size,
                "max_size": group.spec.max_size,
                "machine_type": group.spec.machine_type,
            }
            for group in plan.aws.groups
        ],
        "load_balancers": [
            {
                "role": balancer.role,
                "class": balancer.kind,
                "scheme": "public" if balancer.spec.public else "internal",
                "name": balancer.name,
                "listeners": [
                    {"port": listener.port, "protocol": listener.protocol, "target_port": listener.target_port}
                    for listener in balancer.listeners
                ],
            }
            for balancer in plan.balancers
        ],
        "firewall": [
            {
                "group": rule.group,
                "direction": rule.direction,
                "protocol": rule.protocol,
                "from_port": rule.ports[0] if rule.ports else None,
                "to_port": rule.ports[1] if rule.ports else None,
                "peer": rule.peer,
            }
            for rule in plan.rules
        ],
        "dns_records": [{"name": r.name, "type": r.type, "targets": r.targets} for r in plan.records],
        "bootstrap": {
            "servers": plan.bootstrap_servers,
            "api_server_addresses": plan.api_server_addresses,
            "certificate_names": plan.controller_certificate_names,
            "sts_endpoint": endpoint("sts", cluster.region) if cluster.region else "",
        },
        "api": {
            "server": next(iter(plan.urls(OPERATOR_TO_API)), ""),
            "admin_server": next(iter(plan.urls(ADMIN_TO_API)), ""),
            "certificate_names": plan.api_certificate_names,
        },
        "assets": [{"name": a.name, "architecture": a.architecture, "url": a.url} for a in plan.assets],
        "images": plan.images,
        "proxy": {"url": cluster.proxy.url, "excludes": cluster.proxy.excludes} if cluster.proxy else None,
        "flows": [_flow(plan, flow) for flow in plan.flows.values()],
    }


def _flow(plan: Plan, flow: Flow) -> dict[str, Any]:
    single = len(flow.ports) == 1 and flow.ports[0][0] == flow.ports[0][1]
    return {
        "name": flow.name,
        "source": flow.source,
        "destination": flow.destination,
        "port": flow.port if single else None,
        "port_ranges": flow.ports,
        "protocol": flow.protocol,
        "verdict": "unknown",
        "hops": [
            {"kind": kind, "resource": resource, "verdict": "unknown", "reason": NOT_PROVED}
            for kind, resource in _hops(plan, flow)
        ],
    }


def _hops(plan: Plan, flow: Flow) -> Iterator[tuple[str, str]]:
    if any(record.name == flow.host for record in plan.records):
        yield "dns", flow.host
    for balancer in plan.balancers:
        if flow.listener in balancer.listeners:
            yield "listener", f"{balancer.name}:{flow.port}"
    yield "ingress", flow.destination
    if flow.certificate:
        yield "certificate", flow.certificate
