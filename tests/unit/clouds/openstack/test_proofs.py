"""The prover over an OpenStack plan, offline: it catches mistakes in the requests."""

from dataclasses import replace
from unittest import mock

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.openstack.model import planned_world
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.openstack.model.requests import requests_of
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.plan import Plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.proving import prove_offline
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan

from support.lab import EXAMPLES

OCTAVIA = "spec.cloudConfig.openstack.loadbalancer"
VARIANTS = {
    "amphora": {},
    "ovn": {f"{OCTAVIA}.provider": "ovn"},
    "internal": {"spec.api.loadBalancer.type": "Internal"},
    "names through the balancer": {"spec.topology.dns.type": "Public", "spec.api.loadBalancer.useForInternalApi": True},
    "names through ovn": {
        "spec.topology.dns.type": "Public",
        "spec.api.loadBalancer.useForInternalApi": True,
        f"{OCTAVIA}.provider": "ovn",
    },
}


def plan_of(variant: str) -> Plan:
    text = (EXAMPLES / "openstack.yaml").read_text()
    return require_plan(Settings(manifest_text=text, set=VARIANTS[variant], offline=True))


def flows(plan: Plan, verdict: str, **edits) -> set[str]:
    """Prove a plan offline. Each edit maps a body of that table of requests to another, or to False to drop it."""
    requests = requests_of(plan)
    for table, edit in edits.items():
        edited = {name: edit(body) for name, body in getattr(requests, table).items()}
        setattr(requests, table, {name: body for name, body in edited.items() if body})
    findings = Findings()
    with mock.patch.object(planned_world, "requests_of", return_value=requests):
        prove_offline(plan, Settings(), findings)
    return {proof.name for proof in findings.proofs if proof.verdict == verdict}


def setting(**fields):
    return lambda body: body | fields


def without(**fields):
    return lambda body: not fields.items() <= body.items() and body


def mistakes(plan: Plan) -> dict[str, dict]:
    purposes = ("worker-to-controller", "operator-to-bastion", "ssh-to-members", "outbound")
    return {
        **{purpose: {"rules": without(description=f"slipway: {purpose}")} for purpose in purposes},
        "the pods' range": {"rules": without(remote_ip_prefix=plan.cluster.network.pod_cidr)},
        "the API's port": {"rules": without(port_range_min=443, port_range_max=443)},
        "the listener's port": {"listeners": setting(protocol_port=6443)},
        "the members' port": {"members": setting(protocol_port=6443)},
        "the allowed ranges": {"listeners": setting(allowed_cidrs=["198.51.100.0/25"])},
    }


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_plan_holds_and_any_mistake_in_it_fails_a_flow(variant: str) -> None:
    plan = plan_of(variant)
    assert flows(plan, "fail") == set()
    assert {"worker-to-controller", "worker-to-api", "strangers-to-api", "workers-to-etcd"} <= flows(plan, "pass")
    assert [name for name, edits in mistakes(plan).items() if not flows(plan, "fail", **edits)] == []
    assert flows(replace(plan, controller_certificate_names=[]), "fail")


def test_with_no_dns_the_controllers_name_alone_will_not_do() -> None:
    plan = plan_of("amphora")
    names = [name for name in plan.controller_certificate_names if "address" not in name]
    assert names == ["kops-controller.internal.pond.example.com"]
    assert flows(replace(plan, controller_certificate_names=names), "fail") == {"worker-to-controller"}


def test_ovn_shows_the_control_plane_the_client_and_an_amphora_does_not() -> None:
    no_office = without(port_range_min=443, port_range_max=443, remote_ip_prefix="198.51.100.0/24")
    assert flows(plan_of("amphora"), "fail", rules=no_office) == set()
    assert flows(plan_of("ovn"), "fail", rules=no_office) == {"operator-to-api", "admin-to-api"}


def test_requests_that_open_too_much_are_caught() -> None:
    plan = plan_of("amphora")
    for allowed in (None, ["198.51.100.0/23"]):
        assert flows(plan, "fail", listeners=setting(allowed_cidrs=allowed)) == {"strangers-to-api"}

    def any_port_for_pods(rule):
        is_for_pods = rule.get("remote_ip_prefix") == plan.cluster.network.pod_cidr
        return rule | {"port_range_min": None} if is_for_pods else rule

    assert flows(plan, "fail", rules=any_port_for_pods) == {"workers-to-etcd"}
    anyone = setting(remote_ip_prefix=None)
    assert flows(plan_of("ovn"), "fail", rules=anyone) == {"strangers-to-api", "strangers-to-ssh"}
