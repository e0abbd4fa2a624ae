"""The prover over a plan: it catches the builders' mistakes offline, and others' before the first write."""

from collections.abc import Iterator
from dataclasses import replace

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.model.resources import aws_resources
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.plan import Plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.proving import prove_offline
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan

from support.aws_account import NAME, PRIVATE_SUBNETS, Account, manifest, plan_offline
from support.diagnosis import OFFICE, Clinic

BALANCED = {
    "subnets": PRIVATE_SUBNETS,
    "sshAccess": [OFFICE],
    "api": {"loadBalancer": {"type": "Public", "useForInternalApi": True}},
}


def verdicts(document: dict) -> dict[str, str]:
    return {flow["name"]: flow["verdict"] for flow in document["flows"]}


def flows(plan: Plan, verdict: str) -> set[str]:
    findings = Findings()
    prove_offline(plan, Settings(), findings)
    return {proof.name for proof in findings.proofs if proof.verdict == verdict}


def with_a_piece_missing(plan: Plan) -> Iterator[tuple[object, Plan]]:
    def without(items: list, gone: object) -> list:
        return [item for item in items if item != gone]

    for rule in plan.rules:
        # Of the others, a wider rule covers each.
        if rule.purpose in ("operator-to-api", "worker-to-api", "worker-to-controller", "pod-to-api", "ssh-to-members"):
            yield rule, replace(plan, rules=without(plan.rules, rule))
    for balancer in plan.balancers:
        for listener in balancer.listeners:
            yield (
                listener,
                replace(plan, balancers=[replace(balancer, listeners=without(balancer.listeners, listener))]),
            )
    for record in plan.records:
        yield record, replace(plan, records=without(plan.records, record))
        yield (
            record.name,
            replace(
                plan,
                api_certificate_names=without(plan.api_certificate_names, record.name),
                controller_certificate_names=without(plan.controller_certificate_names, record.name),
            ),
        )
    for table in aws_resources(plan).route_tables:
        tables = [*without(aws_resources(plan).route_tables, table), replace(table, routes={})]
        yield table.name, replace(plan, resources=replace(aws_resources(plan), route_tables=tables))


@pytest.mark.parametrize("route", ["direct", "load_balancer"])
def test_any_piece_that_a_builder_leaves_out_is_missed(route: str) -> None:
    plan = require_plan(Settings(manifest_text=manifest(BALANCED), bootstrap_route=route))
    assert flows(plan, "fail") == set()
    mistakes = list(with_a_piece_missing(plan))
    assert len(mistakes) > 12
    # A record that the plan lacks may exist all the same, so offline its flow is unknown rather than failing.
    passing = flows(plan, "pass")
    assert [piece for piece, wrong in mistakes if not flows(wrong, "fail") and passing <= flows(wrong, "pass")] == []


def test_a_builder_that_opens_too_much_is_caught() -> None:
    plan = require_plan(Settings(manifest_text=manifest(BALANCED), bootstrap_route="load_balancer"))
    rules = [
        replace(r, peer="0.0.0.0/0") if r.group == "api_load_balancer" else replace(r, ports=(0, 65535))
        for r in plan.rules
    ]
    assert flows(replace(plan, rules=rules), "fail") == {
        "strangers-to-api",
        "strangers-to-controller",
        "workers-to-etcd",
    }


def test_what_cannot_be_seen_is_never_a_pass() -> None:
    behind_gateway = [{**PRIVATE_SUBNETS[0], "egress": "tgw-0123"}, PRIVATE_SUBNETS[1]]
    found = verdicts(plan_offline(manifest({**BALANCED, "subnets": behind_gateway})))
    assert (found["members-to-sts"], found["worker-to-api"], found["worker-to-controller"]) == (
        "unknown",
        "unknown",
        "pass",
    )
    shared = [{"name": "a", "id": "subnet-0123", "zone": "eu-west-1a", "type": "Private", "egress": "External"}]
    found = verdicts(plan_offline(manifest({"networkID": "vpc-0123", "subnets": shared})))
    assert "fail" not in found.values()
    assert (found["members-to-sts"], found["worker-to-controller"]) == ("unknown", "unknown")


def test_a_machine_in_a_public_subnet_needs_a_public_address() -> None:
    assert verdicts(plan_offline(manifest(nodes={"associatePublicIp": False})))["workers-to-assets"] == "fail"


def test_a_policy_that_denies_the_handshake_its_action() -> None:
    denial = '[{"Effect": "Deny", "Action": "ec2:Describe*", "Resource": "*"}]'
    (error,) = [
        f
        for f in plan_offline(manifest({"additionalPolicies": {"master": denial}}))["findings"]
        if f["severity"] == "error"
    ]
    assert error["field"] == f"masters.{NAME}"
    assert "ec2:DescribeInstances" in error["message"]


def test_others_resources_stop_a_run_and_the_clusters_own_are_mended(account: Account) -> None:
    text = manifest(BALANCED)
    account.prepare(text)
    account.apply(text)
    clinic, grown = Clinic(account, text), manifest(BALANCED, nodes={"maxSize": 2})
    with clinic.undo:
        acl = clinic.acl("a", (10, "deny", True, (443, 443), "0.0.0.0/0"))
        assert set(account.refusals(grown)) == {(acl, "path-acl")}
        findings = Findings()
        with pytest.raises(Exception, match="slipway_ignore_flows"):
            account.apply(grown, findings=findings, ignore_flows=("worker-to-api", "members-to-st"))
        assert "Did you mean members-to-sts?" in str(findings.warnings)
        broken = tuple(proof.name for proof in findings.proofs if proof.verdict == "fail")
        assert account.apply(grown, ignore_flows=broken).changes

    front = clinic.security_group("api-elb")
    with clinic.undo:
        clinic.admit(front, 443, "0.0.0.0/0")
        assert account.refusals(text) == [(front, "path-ingress")]

    # Neither a rule that is missing nor one that is about to go is in the way.
    clinic.admit(clinic.security_group("masters"), 3988, clinic.security_group("nodes"), revoke=True)
    clinic.text = manifest({**BALANCED, "kubernetesApiAccess": ["198.51.100.0/25"]})
    assert len(clinic.errors()) == 2
    account.apply(clinic.text)
    assert clinic.errors() == []
