"""A plan, in a few lines for a person."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..core.findings import Findings

VERDICTS = ("fail", "unknown", "pass")


def warn_of(findings: Findings) -> None:
    for finding in findings.warnings:
        Display().warning(str(finding))


@contextmanager
def showing_warnings() -> Iterator[Findings]:
    """Collect findings, and show the warnings among them however the block ends."""
    findings = Findings()
    try:
        yield findings
    finally:
        warn_of(findings)


def describe_changes(changes: list[dict[str, str]]) -> str:
    heading = f"A run would make {len(changes)} changes in the cloud and the store" + (":" if changes else ".")
    return "\n".join([heading, *("  {action} {kind} {name}".format(**change) for change in changes)])


def describe_plan(plan: dict[str, Any], path: Path) -> str:
    group_line = "{name}: {role}, {min_size}-{max_size} x {machine_type}"
    rows = [
        *(("group", group_line.format(**group)) for group in plan["instance_groups"]),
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
    listeners = ", ".join("{port}/{protocol} -> {target_port}".format(**item) for item in balancer["listeners"])
    return "{role}: {class}, {scheme}; ".format(**balancer) + listeners


def describe_flows(plan: dict[str, Any], page: Path, *, with_unknown: bool) -> str:
    """Describe the verdicts. The broken hops come first, each once."""
    flows = plan["flows"]
    lines = []
    broken = {(h["kind"], h["resource"], h["fix"]): h for f in flows[::-1] for h in f["hops"] if h["verdict"] == "fail"}
    for hop in reversed(broken.values()):
        lines += ["BROKEN {kind}: {resource}\n  {reason}\n  Fix: {fix}".format(**hop)]
    shown = [flow for flow in flows if flow["verdict"] == "fail"]
    if with_unknown:
        shown += [flow for flow in flows if flow["verdict"] == "unknown"]
    width = max((len(flow["name"]) for flow in shown), default=0)
    for flow in shown:
        hop = next(hop for hop in flow["hops"] if hop["verdict"] == flow["verdict"])
        why = "{kind}: {resource}" if flow["verdict"] == "fail" else "{reason}"
        lines.append(f"  {flow['verdict']:<8} {flow['name']:<{width}}  {why.format(**hop)}")
    counts = ", ".join(f"{sum(flow['verdict'] == verdict for flow in flows)} {verdict}" for verdict in VERDICTS)
    return "\n".join([*lines, f"Flows: {counts}. Every hop is in {page}"])
