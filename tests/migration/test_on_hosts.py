"""Three changes of one running cluster, in order. `Walk.go` asserts that no call fails and that a new worker joins."""

import pytest
from support.lab import changed_counts

from migration.edges import Edge
from migration.walk import walking

pytestmark = pytest.mark.hosts


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    with walking(tmp_path_factory.mktemp("walk"), Edge("Classic")) as walk:
        yield walk


def test_workers_move_to_a_public_classic_balancer(walk):
    before, after = walk.go(Edge("Classic", internal=True)).moved("address")
    assert before.startswith("10.") and not after.startswith("10.")


def test_they_leave_443_before_it_gets_a_certificate(walk):
    step = walk.go(Edge("Classic", internal=True, certificate=True))
    assert step.moved("port") == (443, 8443)
    assert ":8443" in walk.lab.sh(step.started[0], "cat /var/lib/kubelet/kubeconfig")
    walk.assert_tokens_on_443_and_certificates_on_8443()


def test_a_network_balancer_takes_over_and_the_next_run_changes_nothing(walk):
    edge = Edge("Network", internal=True, certificate=True, route="load_balancer")
    before, after = walk.go(edge).moved("address")
    assert before != after
    assert walk.lab.client("elb").describe_load_balancers()["LoadBalancerDescriptions"] == []
    walk.assert_tokens_on_443_and_certificates_on_8443()
    walk.lab.control("DELETE", "calls")
    assert set(changed_counts(walk.lab.site(**walk.variables(edge))).values()) == {0}
    assert [call for call in walk.lab.control("GET", "calls") if call["write"] and call["caller"] == "operator"] == []
