"""Changes of the ways in, applied to the lab's cloud API. benchmarks/migration_cases.py has the longer ones."""

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply import migration

from integration.operations.apply.driver import GROUPS, Cluster
from support.api_variants import Edge
from support.aws_account import NAME
from support.diagnosis import Clinic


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


def test_the_way_back_is_finished_by_the_next_run_when_it_is_cut_off(account):
    cluster, after = Cluster(account, Edge("Network", internal=True)), Edge("Classic", internal=True)
    for action in ("ChangeResourceRecordSets", "DeleteLoadBalancer"):
        account.cloud.faults(fail_call=1, fail_action=f"*:{action}", fail_code="Refused")
        with pytest.raises(SlipwayError, match=action):
            cluster.apply(after)
        assert cluster.listeners() == {"classic 443 TCP TCP", "network 443 TCP"}
        if action == "ChangeResourceRecordSets":
            Clinic(account, after.manifest()).warns("not finished")
    cluster.apply(after)
    assert cluster.listeners() == {"classic 443 TCP TCP"}
    assert account.client("elbv2").describe_target_groups()["TargetGroups"] == []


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
        Clinic(account, after.manifest()).warns("not finished")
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


def test_the_cloud_tells_the_ways_in_when_the_store_does_not(account, dns="Public"):
    before = Edge("Classic", internal=dns == "Public", certificate=True, route="load_balancer", dns=dns)
    cluster, after = Cluster(account, before), Edge("Network", dns=dns)
    recorded = [stage.summary for stage in cluster.apply(after, check=True).stages]
    account.client("s3").delete_object(Bucket="fields-state", Key=f"{NAME}/slipway/ways-in.json")
    assert [stage.summary for stage in cluster.apply(after, check=True).stages] == recorded
    assert list(map(str, cluster.apply(before).changes)) == ["create state ways in"]
