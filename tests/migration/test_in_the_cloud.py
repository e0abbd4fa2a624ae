"""Changes of the ways in, applied to the lab's cloud API. No host boots; a role's run is told by its fingerprint."""

from dataclasses import replace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.cluster import migration
from ansible_collections.slipway.cluster.plugins.plugin_utils.cluster.admin import Admin
from ansible_collections.slipway.cluster.plugins.plugin_utils.cluster.apply import apply_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.cluster.fingerprint import fingerprint
from ansible_collections.slipway.cluster.plugins.plugin_utils.cluster.migration import Progress
from ansible_collections.slipway.cluster.plugins.plugin_utils.compiler import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.manifest.findings import Findings
from cloud_fields.harness import NAME, quiet
from prover.clinic import Clinic
from support.lab import eventually

from migration.edges import Edge

GROUPS = {"member": "member.masters", "nodes": "nodes"}


class Cluster:
    def __init__(self, account, edge):
        self.account, self.findings = account, Findings()
        account.prepare(edge._replace(kind="Network", certificate=True).manifest())
        self.apply(edge)

    def settings(self, edge, **more):
        # Nothing may be dialled: the balancers' names are not the lab's alone.
        given = {"manifest_text": edge.manifest(), "bootstrap_route": edge.route, "cloud_only": True, "dns_wait": 0}
        return replace(self.account.settings, **given | more)

    def apply(self, edge, through="close", converged=None, check=False, **more):
        settings, self.findings = self.settings(edge, **more), Findings()
        progress = Progress(through, converged)
        return apply_plan(require_plan(settings), settings, self.findings, check=check, say=quiet, progress=progress)

    def role(self, group, outcome):
        return {self.account.instance_id(GROUPS[group]): fingerprint(outcome.nodes[group])}

    def site(self, edge):
        converged = self.role("member", self.apply(edge, "open"))
        converged |= self.role("nodes", self.apply(edge, "move", converged))
        return self.apply(edge, "close", converged)

    def replace(self, group):
        old = self.account.instance_id(GROUPS[group])
        self.account.client("ec2").terminate_instances(InstanceIds=[old])
        eventually(lambda: {one["InstanceId"] for one in self.account.group(GROUPS[group])["Instances"]} - {old})

    def warnings(self, code):
        return [finding.message for finding in self.findings.warnings if finding.code == code]

    def admin_url(self, edge):
        settings = self.settings(edge)
        return Admin(require_plan(settings), settings).urls[0]

    def listeners(self):
        elb, elbv2 = self.account.client("elb"), self.account.client("elbv2")
        found = {
            "classic {LoadBalancerPort} {Protocol} {InstanceProtocol}".format(**one["Listener"])
            for balancer in elb.describe_load_balancers()["LoadBalancerDescriptions"]
            for one in balancer["ListenerDescriptions"]
        }
        for balancer in elbv2.describe_load_balancers()["LoadBalancers"]:
            listed = elbv2.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]
            found |= {"network {Port} {Protocol}".format(**one) for one in listed}
        return found

    def assert_settled(self, edge):
        self.account.cloud.clear_calls()
        outcome = self.apply(edge, "open")
        assert (outcome.changes, outcome.stages, outcome.unfinished, self.account.writes()) == ([], [], False, [])


def test_classic_gives_way_to_network_in_order_and_as_check_mode_says(account, monkeypatch):
    before = Edge("Classic", internal=True, route="load_balancer")
    cluster, after = Cluster(account, before), before._replace(kind="Network")
    account.cloud.clear_calls()
    foreseen = cluster.apply(after, check=True)
    assert account.writes() == []
    assert [stage.name for stage in foreseen.stages] == ["open", "names", "close"]
    assert "delete the Classic balancer" in foreseen.stages[-1].summary

    waits = []
    clock = type("Clock", (), {"sleep": lambda seconds: waits.append((seconds, len(account.cloud.calls())))})
    monkeypatch.setattr(migration, "time", clock)
    account.cloud.clear_calls()
    done = cluster.apply(after, dns_wait=77)
    assert set(map(str, foreseen.changes)) <= set(map(str, done.changes))
    actions = [call["action"] for call in account.cloud.calls()]
    assert actions.count("ChangeResourceRecordSets") == 1
    created, moved = actions.index("CreateListener"), actions.index("ChangeResourceRecordSets")
    assert "DescribeTargetHealth" in actions[created:moved]
    ((seconds, waited_at),) = waits
    assert seconds == 77 and "GetChange" in actions[moved:waited_at]
    assert not [one for one in actions[:waited_at] if one.startswith(("Delete", "Detach", "Deregister", "Revoke"))]

    (balancer,) = account.client("elbv2").describe_load_balancers()["LoadBalancers"]
    assert {one["AliasTarget"]["DNSName"] for one in account.records().values()} == {f"{balancer['DNSName']}."}
    assert cluster.listeners() == {"network 443 TCP", "network 3988 TCP"}
    cluster.assert_settled(after)

    cluster.site(before)
    assert cluster.listeners() == {"classic 443 TCP TCP", "classic 3988 TCP TCP"}
    assert account.client("elbv2").describe_target_groups()["TargetGroups"] == []
    cluster.assert_settled(before)


def test_no_name_moves_to_a_balancer_with_no_healthy_target(account):
    cluster = Cluster(account, Edge("Classic"))
    records = account.records()
    account.cloud.control("PUT", "health", {})
    with pytest.raises(SlipwayError, match=r"waiting for the new paths[\s\S]*target group tcp-"):
        cluster.apply(Edge("Network"), timeout=0)
    assert account.records() == records
    assert "classic 443 TCP TCP" in cluster.listeners()


def test_machines_that_no_role_reaches_keep_their_path_until_they_are_replaced(account):
    before = Edge("Classic", internal=True)
    cluster, after = Cluster(account, before), before._replace(certificate=True)
    cluster.apply(after, check=True)
    assert len(cluster.warnings("needs-replacement")) == 2
    assert cluster.admin_url(after) == f"https://api.{NAME}"

    for group, url in (("member", f"https://api.{NAME}"), ("nodes", f"https://api.{NAME}:8443")):
        outcome = cluster.apply(after)
        (warning,) = cluster.warnings("unfinished-change")
        assert f"{account.instance_id(GROUPS[group])} ({group})" in warning
        assert cluster.listeners() == {"classic 443 TCP TCP", "classic 8443 TCP TCP"}
        assert cluster.admin_url(after) == url
        assert (":8443" in outcome.nodes["nodes"]["config"]) == url.endswith(":8443")
        cluster.replace(group)

    cluster.apply(after)
    assert cluster.warnings("unfinished-change") == []
    assert cluster.listeners() == {"classic 443 SSL SSL", "classic 8443 TCP TCP"}
    cluster.assert_settled(after)


def test_only_the_stages_own_config_counts_and_on_every_host(account):
    before = Edge("Network", internal=True, certificate=True)
    cluster, after = Cluster(account, before), before._replace(certificate=False)
    stale = cluster.role("nodes", cluster.apply(after, "open"))
    current = cluster.role("nodes", cluster.apply(after, "move"))
    for converged in (stale, current | {"rack-7": ""}):
        account.cloud.clear_calls()
        cluster.apply(after, "close", converged)
        assert cluster.warnings("unfinished-change") and account.writes() == []
        assert cluster.listeners() == {"network 443 TCP", "network 8443 TCP"}
    cluster.apply(after, "close", current)
    assert cluster.listeners() == {"network 443 TCP"}


def test_a_run_that_fails_at_any_of_these_writes_is_finished_by_the_next(account):
    cluster, after = Cluster(account, Edge("Classic", internal=True)), Edge("Network", internal=True, certificate=True)
    for action in ("CreateListener", "CreateLaunchTemplateVersion", "ChangeResourceRecordSets", "DeleteLoadBalancer"):
        account.cloud.control("PUT", "faults", {"fail_call": 1, "fail_action": f"*:{action}", "fail_code": "Refused"})
        with pytest.raises(SlipwayError, match=action):
            cluster.site(after)
        assert {"classic 443 TCP TCP"} <= cluster.listeners()
    cluster.site(after)
    assert cluster.listeners() == {"network 443 TLS", "network 8443 TCP"}
    cluster.assert_settled(after)


def test_with_no_dns_the_certificates_name_both_balancers_until_the_old_one_goes(account):
    before = Edge("Classic", route="load_balancer", dns="None")
    cluster, after = Cluster(account, before), before._replace(kind="Network")
    old = cluster.admin_url(before).removeprefix("https://")
    opened = cluster.apply(after, "open")
    new = account.client("elbv2").describe_load_balancers()["LoadBalancers"][0]["DNSName"].lower()

    def named(outcome, group):
        return {name for name in (old, new) if name in outcome.nodes[group]["kube_env"]}

    assert (named(opened, "member"), named(opened, "nodes")) == ({old, new}, {old})
    assert cluster.admin_url(after) == f"https://{old}"
    closed = cluster.site(after)
    assert (named(closed, "member"), named(closed, "nodes")) == ({new}, {new})
    assert cluster.admin_url(after) == f"https://{new}"


@pytest.mark.parametrize("dns", ["Public", "None"])
def test_the_cloud_tells_the_ways_in_when_the_store_does_not(account, dns):
    before = Edge("Classic", internal=dns == "Public", certificate=True, route="load_balancer", dns=dns)
    cluster, after = Cluster(account, before), Edge("Network", dns=dns)
    recorded = [stage.summary for stage in cluster.apply(after, check=True).stages]
    account.client("s3").delete_object(Bucket="fields-state", Key=f"{NAME}/slipway/ways-in.json")
    assert [stage.summary for stage in cluster.apply(after, check=True).stages] == recorded
    assert list(map(str, cluster.apply(before).changes)) == ["create state ways in"]


def test_a_balancer_that_was_deleted_is_not_waited_for_and_one_that_is_dropped_is_deleted(account):
    cluster = Cluster(account, Edge("Classic", internal=True))
    (balancer,) = account.client("elb").describe_load_balancers()["LoadBalancerDescriptions"]
    account.client("elb").delete_load_balancer(LoadBalancerName=balancer["LoadBalancerName"])
    assert cluster.apply(Edge("Network", internal=True)).stages == []
    assert cluster.listeners() == {"network 443 TCP"}
    assert len(cluster.apply(Edge("")).stages) == 3
    assert cluster.listeners() == set()


def test_a_damaged_record_is_refused_and_the_order_can_be_waived(account):
    cluster = Cluster(account, Edge("Network", internal=True))
    assert cluster.apply(Edge("Network", True, True), ordered_changes=False).stages == []
    assert cluster.listeners() == {"network 443 TLS", "network 8443 TCP"}
    account.client("s3").put_object(Bucket="fields-state", Key=f"{NAME}/slipway/ways-in.json", Body=b'{"open": 1}')
    assert account.refusals(Edge("Network").manifest()) == [("spec.configBase", "store")]


def test_a_path_that_only_a_stage_needs_is_proved_before_the_first_write(account):
    before, after = Edge("Classic"), Edge("Network", certificate=True)
    cluster = Cluster(account, before)
    # Only the Classic balancer comes to the members on this port.
    acl = Clinic(account, before.manifest()).acl("a", (10, "deny", False, (8443, 8443), "0.0.0.0/0"))
    account.cloud.clear_calls()
    with pytest.raises(SlipwayError, match=rf"{acl}.*\(Fails: admin-to-api-in-stage-configs\.\)"):
        cluster.apply(after)
    assert account.writes() == []
