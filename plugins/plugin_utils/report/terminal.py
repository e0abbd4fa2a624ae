"""A plan, in a few lines for a person."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..manifest.findings import Findings


def warn_of(findings: Findings) -> None:
    for finding in findings.warnings:
        Display().warning(str(finding))


def describe_changes(changes: list[dict[str, str]]) -> str:
    heading = f"A run would make {len(changes)} changes in the cloud and the store" + (":" if changes else ".")
    return "\n".join([heading, *("  {action} {kind} {name}".format(**change) for change in changes)])


def describe_plan(plan: dict[str, Any], path: Path) -> str:
    rows = [
        *(
            ("group", "{name}: {role}, {min_size}-{max_size} x {machine_type}".format(**g))
            for g in plan["instance_groups"]
        ),
        *(("balancer", _balancer(balancer)) for balancer in plan["load_balancers"]),
        *(("record", f"{r['name']} {r['type']} -> {', '.join(r['targets'])}") for r in plan["dns_records"]),
        ("API", plan["api"]["server"]),
        ("bootstrap", ", ".join(plan["bootstrap"]["servers"])),
        ("plan file", str(path)),
    ]
    lines = ["{cluster}: Kubernetes {kubernetes_version} on {cloud} in {region}".format(**plan)]
    lines += [f"  {title:<10} {text}" for title, text in rows]
    return "\n".join(lines if plan["changes"] is None else [*lines, describe_changes(plan["changes"])])


def _balancer(balancer: dict[str, Any]) -> str:
    listeners = ", ".join("{port}/{protocol} -> {target_port}".format(**one) for one in balancer["listeners"])
    return "{role}: {class}, {scheme}; ".format(**balancer) + listeners
