"""Every migration of the API endpoints, as Plans alone. Clients are followed through listeners, rules and records."""

import itertools
from functools import cache

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.api_endpoints import api_endpoints_of, plan_with
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.api_tls import api_tls
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.proving import prove_offline
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.stages import stages_between
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan

from support.api_variants import Edge
from support.aws_account import manifest

CALLERS = {"admin-to-api": "198.51.100.0/24", "worker-to-api": "node", "worker-to-controller": "node"}


def edges(dns):
    internal = (False,) if dns == "None" else (False, True)
    choices = itertools.product(("Classic", "Network"), internal, (False, True), ("direct", "load_balancer"))
    return [Edge("", dns=dns), *(Edge(*choice, dns) for choice in choices)]


@cache
def plan_of(edge):
    return require_plan(Settings(manifest_text=edge.manifest(), bootstrap_route=edge.route, cloud_controller=False))


def destination(plan, name):
    """Return the class of the balancer that a flow's caller is sent to, if any, and the port."""
    flow = plan.flows[name]
    roles = {record.balancer for record in plan.records if record.name == flow.host}
    (role,) = roles or {flow.listener.balancer if flow.listener else ""}
    return next((balancer.kind for balancer in plan.balancers if balancer.role == role), ""), flow.port


def admits(plan, group, port, peer):
    ingress = (rule for rule in plan.rules if (rule.group, rule.direction, rule.peer) == (group, "ingress", peer))
    return any(rule.protocol == "tcp" and rule.ports[0] <= port <= rule.ports[1] for rule in ingress)


def carries(plan, name, kind, port, forwards_8443):
    peer = CALLERS[name]
    if kind:
        balancers = [balancer for balancer in plan.balancers if balancer.kind == kind]
        listeners = [listener for balancer in balancers for listener in balancer.listeners if listener.port == port]
        if [listener.protocol for listener in listeners] != ["TCP"]:
            return False
        if not admits(plan, "api_load_balancer", port, "${nat_address.eu-west-1a}" if peer == "node" else peer):
            return False
        peer, port = "api_load_balancer", listeners[0].target_port
    return admits(plan, "control_plane", port, peer) and (port != 8443 or forwards_8443)


class Callers:
    """Where callers may be: each name is cached until the next stage, and each config lasts until it is awaited."""

    def __init__(self, plan):
        self.has_dns, self.forwards_8443 = bool(plan.records), bool(plan.forwarded_ports)
        self.places = {name: {destination(plan, name)[0]} for name in CALLERS}
        self.configs = {name: {destination(plan, name)} for name in CALLERS}

    def enter(self, stage):
        self.forwards_8443 &= bool(stage.plan.forwarded_ports)
        for name in CALLERS:
            self.places[name].add(destination(stage.plan, name)[0])
            self.configs[name].add(destination(stage.plan, name))
            ports = {port for _, port in self.configs[name]}
            for kind, port in itertools.product(self.places[name], ports) if self.has_dns else self.configs[name]:
                assert carries(stage.plan, name, kind, port, self.forwards_8443), (stage.summary, name, kind, port)

    def finish(self, stage):
        if "control_plane" in stage.awaits:
            self.forwards_8443 = bool(stage.plan.forwarded_ports)
        for name in CALLERS:
            self.places[name] = {destination(stage.plan, name)[0]}
            if stage.name == "configs" and ("node" in stage.awaits or name == "admin-to-api"):
                self.configs[name] = {destination(stage.plan, name)}

    def walk(self, stages):
        for stage in stages:
            self.enter(stage)
            self.finish(stage)


@pytest.mark.parametrize("dns", ["Public", "None"])
def test_no_stage_between_any_two_manifests_cuts_a_caller_off(dns):
    for before, after in itertools.product(edges(dns), repeat=2):
        stages = stages_between(api_endpoints_of(plan_of(before)), plan_of(after))
        Callers(plan_of(before)).walk(stages)
        assert stages[-1].plan is plan_of(after)
        assert (len(stages) == 1) == (before == after)
        names = {(*s.plan.api_certificate_names, *s.plan.controller_certificate_names) for s in stages[:-1]}
        assert len(names) <= 1, "the control plane would need a config for each stage"


@pytest.mark.parametrize("dns", ["Public", "None"])
def test_a_change_may_be_taken_back_or_turned_elsewhere_in_any_stage(dns):
    choices = edges(dns)
    for number, (before, after) in enumerate(list(itertools.permutations(choices, 2))[::19]):
        stages = stages_between(api_endpoints_of(plan_of(before)), plan_of(after))
        for cut, goal in itertools.product(range(len(stages) - 1), (before, choices[number % len(choices)])):
            callers = Callers(plan_of(before))
            callers.walk(stages[:cut])
            callers.enter(stages[cut])
            callers.walk(stages_between(stages[cut].endpoints, plan_of(goal)))


@pytest.mark.parametrize("dns", ["Public", "None"])
def test_the_api_servers_key_changes_only_if_it_must_and_before_a_classic_balancer_needs_it(dns):
    for before, after in itertools.product(edges(dns), repeat=2):
        stages = stages_between(api_endpoints_of(plan_of(before)), plan_of(after))
        was, goal = api_tls(plan_of(before)), api_tls(plan_of(after))
        taken = [tls for tls, __ in itertools.groupby([was, *(api_tls(stage.plan) for stage in stages)])]
        assert taken == list(dict.fromkeys([was, goal])), "each change restarts the API servers"
        if goal.rsa_key and not was.rsa_key:
            assert api_tls(stages[0].plan) == goal and "control_plane" in stages[0].awaits


@pytest.mark.parametrize("detour", [Edge("Classic"), Edge("Network", certificate=True)])
def test_a_classic_balancer_that_gets_its_certificate_back_waits_for_the_key(detour):
    first = plan_of(Edge("Classic", certificate=True))
    endpoints = stages_between(api_endpoints_of(first), plan_of(detour))[0].endpoints
    has_kept_the_key = api_tls(plan_with(plan_of(detour), endpoints)).rsa_key
    assert has_kept_the_key == (detour.kind == "Network")
    for _ in range(2):
        opened = stages_between(endpoints, first)[0]
        assert ("control_plane" in opened.awaits) != has_kept_the_key
        endpoints = opened.endpoints


def test_going_straight_to_the_end_would_be_noticed():
    before, after = plan_of(Edge("Network", internal=True)), plan_of(Edge("Network", internal=True, certificate=True))
    with pytest.raises(AssertionError, match="'network', 443"):
        Callers(before).walk(stages_between(None, after))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (Edge("Classic"), Edge("Classic", internal=True), ["open", "names", "close"]),
        (Edge("Classic", True), Edge("Network", True, route="load_balancer"), ["open", "names", "close"]),
        (Edge("Network", True), Edge("Network", True, True), ["open", "configs+node", "close"]),
        (Edge("Network"), Edge("Network", certificate=True), ["open", "configs", "close"]),
        (
            Edge("Network", False, True),
            Edge("Network", True, True),
            ["open+control_plane", "configs+node", "names", "close"],
        ),
        (
            Edge("Network", True, True),
            Edge("Network", False, True),
            ["open+control_plane", "names", "configs+node", "close"],
        ),
        (Edge("Classic", dns="None"), Edge("Network", dns="None"), ["open+control_plane", "configs", "close"]),
    ],
)
def test_a_change_has_only_the_stages_and_the_waits_that_it_needs(before, after, expected):
    stages = stages_between(api_endpoints_of(plan_of(before)), plan_of(after))
    assert ["+".join([stage.name, *stage.awaits[:1]]) for stage in stages] == expected


@pytest.mark.parametrize("dns", ["Public", "None"])
def test_the_prover_finds_no_broken_hop_in_any_stage(dns):
    with_balancer = list(itertools.permutations(edges(dns)[1:], 2))
    for before, after in with_balancer[:: len(with_balancer) // 10]:
        for stage in stages_between(api_endpoints_of(plan_of(before)), plan_of(after))[:-1]:
            findings = Findings()
            prove_offline(stage.plan, Settings(), findings)
            assert findings.errors == [], (before, after, stage.name)
            assert {proof.verdict for proof in findings.proofs if proof.name.startswith(tuple(CALLERS))} == {"pass"}


def test_the_access_list_that_lets_public_workers_in_is_narrowed_only_once_they_have_left():
    def plan(internal, access):
        text = manifest({"api": {"loadBalancer": {"useForInternalApi": internal}}, "kubernetesApiAccess": [access]})
        return require_plan(Settings(manifest_text=text, cloud_controller=False))

    stages = stages_between(api_endpoints_of(plan(True, "0.0.0.0/0")), plan(False, "198.51.100.0/24"))
    assert [admits(stage.plan, "api_load_balancer", 443, "0.0.0.0/0") for stage in stages] == [True, True, False]
