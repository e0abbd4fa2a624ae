"""The prover over an OpenStack plan, offline: it catches the builders' mistakes."""

from collections.abc import Iterator
from dataclasses import replace

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.openstack.model.resources import (
    openstack_resources,
)
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.plan import Plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan

from integration.prover.test_plans import flows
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


def with_rules(plan: Plan, edit) -> Plan:
    groups = [
        replace(g, rules=tuple(filter(None, map(edit, g.rules)))) for g in openstack_resources(plan).security_groups
    ]
    return replace(plan, resources=replace(openstack_resources(plan), security_groups=groups))


def with_listeners(plan: Plan, **changes: object) -> Plan:
    balancer = openstack_resources(plan).balancer
    listeners = tuple(replace(listener, **changes) for listener in balancer.listeners)
    return replace(plan, resources=replace(openstack_resources(plan), balancer=replace(balancer, listeners=listeners)))


def mistakes(plan: Plan) -> Iterator[tuple[str, Plan]]:
    for purpose in ("worker-to-controller", "operator-to-bastion", "ssh-to-members", "outbound"):
        yield purpose, with_rules(plan, lambda rule, purpose=purpose: rule.purpose != purpose and rule)
    pods = plan.cluster.network.pod_cidr
    yield "the pods' range", with_rules(plan, lambda rule: rule.remote_range != pods and rule)
    yield "the API's port", with_rules(plan, lambda rule: rule.ports != (443, 443) and rule)
    yield "the listener's port", with_listeners(plan, port=6443)
    yield "the members' port", with_listeners(plan, target_port=6443)
    yield "the allowed ranges", with_listeners(plan, allowed=("198.51.100.0/25",))
    yield "the controller's names", replace(plan, controller_certificate_names=[])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_plan_holds_and_any_mistake_in_it_fails_a_flow(variant: str) -> None:
    plan = plan_of(variant)
    assert flows(plan, "fail") == set()
    assert {"worker-to-controller", "worker-to-api", "strangers-to-api", "workers-to-etcd"} <= flows(plan, "pass")
    assert [name for name, wrong in mistakes(plan) if not flows(wrong, "fail")] == []


def test_with_no_dns_the_controllers_name_alone_will_not_do() -> None:
    plan = plan_of("amphora")
    names = [name for name in plan.controller_certificate_names if "address" not in name]
    assert names == ["kops-controller.internal.pond.example.com"]
    assert flows(replace(plan, controller_certificate_names=names), "fail") == {"worker-to-controller"}


def test_ovn_shows_members_the_client_and_an_amphora_does_not() -> None:
    def without_the_office(rule):
        return (rule.ports, rule.remote_range) != ((443, 443), "198.51.100.0/24") and rule

    assert flows(with_rules(plan_of("amphora"), without_the_office), "fail") == set()
    assert flows(with_rules(plan_of("ovn"), without_the_office), "fail") == {"operator-to-api", "admin-to-api"}


def test_a_builder_that_opens_too_much_is_caught() -> None:
    plan = plan_of("amphora")
    for allowed in ((), ("198.51.100.0/23",)):
        assert flows(with_listeners(plan, allowed=allowed), "fail") == {"strangers-to-api"}
    pods = plan.cluster.network.pod_cidr
    any_port = with_rules(plan, lambda rule: replace(rule, ports=None) if rule.remote_range == pods else rule)
    assert flows(any_port, "fail") == {"workers-to-etcd"}
    anyone = with_rules(plan_of("ovn"), lambda rule: replace(rule, remote_range=None))
    assert flows(anyone, "fail") == {"strangers-to-api", "strangers-to-ssh"}
