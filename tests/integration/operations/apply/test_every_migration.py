"""Migrations of the API endpoints that take too long for `make test`."""

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError

from integration.operations.apply import test_migration
from integration.operations.apply.driver import Cluster
from support.api_variants import Edge

pytestmark = pytest.mark.long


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


def test_a_balancer_that_was_deleted_is_not_waited_for_and_one_that_is_dropped_is_deleted(account):
    cluster = Cluster(account, Edge("Classic", internal=True))
    (balancer,) = account.client("elb").describe_load_balancers()["LoadBalancerDescriptions"]
    account.client("elb").delete_load_balancer(LoadBalancerName=balancer["LoadBalancerName"])
    assert cluster.apply(Edge("Network", internal=True)).stages == []
    assert cluster.listeners() == {"network 443 TCP"}
    assert len(cluster.apply(Edge("")).stages) == 3
    assert cluster.listeners() == set()


def test_the_listeners_tell_the_ways_in_when_there_is_no_dns(account):
    test_migration.test_the_cloud_tells_the_ways_in_when_the_store_does_not(account, dns="None")
