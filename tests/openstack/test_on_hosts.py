"""Clusters on the lab's OpenStack. The tests of a class share one cluster and run in order."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest
import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.nodeup import paths
from cluster.workload import assert_pods_reach_each_other
from doctor import harm
from support.lab import EXAMPLES, Lab, changed_counts, eventually, output_of, running_lab

pytestmark = pytest.mark.hosts

EXAMPLE = EXAMPLES / "openstack.yaml"
CLUSTER = "pond.example.com"


@contextmanager
def built(folder: Path, documents: list[Any]) -> Iterator[Lab]:
    (folder / "cluster.yaml").write_text(yaml.safe_dump_all(documents))
    with running_lab(folder / "lab", folder / "cluster.yaml", "--delay=1") as lab:
        lab.site(slipway_timeout=600)
        yield lab


def example() -> list[Any]:
    """The Cluster, then the groups of the member, the workers and the bastion."""
    return list(yaml.safe_load_all(EXAMPLE.read_text()))


def in_three_zones() -> list[Any]:
    cluster, member, workers, bastion = example()
    spec, zones = cluster["spec"], {"a": "az1", "b": "az2", "c": "az3"}
    spec["subnets"] += [
        {"name": zone, "zone": zone, "type": "Private", "cidr": cidr}
        for zone, cidr in (("az2", "10.30.32.0/20"), ("az3", "10.30.48.0/20"))
    ]
    seats = [{"name": name, "instanceGroup": f"control-plane-{name}"} for name in zones]
    spec["etcdClusters"] = [{"name": name, "etcdMembers": seats} for name in ("main", "events")]
    members = [
        member | {"metadata": {"name": f"control-plane-{name}"}, "spec": member["spec"] | {"subnets": [zone]}}
        for name, zone in zones.items()
    ]
    workers["spec"] |= {"minSize": 2, "maxSize": 2, "subnets": list(zones.values())}
    return [cluster, *members, workers, bastion]


def cluster_names_asked_for(lab: Lab) -> set[str]:
    asked = lab.asked_names()
    assert "mirror.lab.test" in asked
    return {name for name in asked if CLUSTER in name}


def assert_a_new_worker_joins_by_itself(lab: Lab) -> None:
    """With slipway_cloud_only, site.yml logs in nowhere."""
    before = lab.instances("nodes")
    lab.break_server(lab.servers("nodes")[0].id)
    lab.site(slipway_cloud_only=True)
    (new,) = set(lab.instances("nodes")) - set(before)
    lab.await_ready(new)
    assert "Accepted" in lab.journal(lab.instances("bastions")[0], "ssh")
    assert "Accepted" not in lab.journal(new, "ssh")


def assert_a_second_run_changes_nothing(lab: Lab, machines: int) -> None:
    counts = changed_counts(lab.site())
    assert len(counts) == machines + 1 and set(counts.values()) == {0}


def doctors_errors(lab: Lab) -> dict[str, str]:
    """By resource."""
    lab.status()
    done = lab.playbook("doctor", slipway_plan_file=lab.home / "doctor.json")
    findings = json.loads((lab.home / "doctor.json").read_text())["findings"]
    errors: dict[str, str] = {}
    for one in (one for one in findings if one["severity"] == "error"):
        errors[one["field"]] = errors.get(one["field"], "") + one["message"]
    assert bool(done.returncode) == bool(errors), done.stdout
    return errors


class TestTheExample:
    """One member, one worker, a bastion and Octavia, with no DNS."""

    @pytest.fixture(scope="class")
    def lab(self, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
        with built(tmp_path_factory.mktemp("example"), example()) as lab:
            yield lab

    def test_the_operator_sees_ready_nodes_through_octavia(self, lab: Lab) -> None:
        assert len(lab.ready_nodes()) == 2
        assert lab.ready_nodes() == {*lab.instances("control-plane-a"), *lab.instances("nodes")}
        (balancer,) = lab.openstack().load_balancer.load_balancers()
        (address,) = lab.openstack().network.ips(port_id=balancer.vip_port_id)
        assert f"server: https://{address.floating_ip_address}" in lab.kubectl("config", "view")

    def test_a_second_run_changes_nothing(self, lab: Lab) -> None:
        assert_a_second_run_changes_nothing(lab, machines=2)

    def test_a_new_worker_joins_from_user_data_alone(self, lab: Lab) -> None:
        assert_a_new_worker_joins_by_itself(lab)

    def test_no_host_has_asked_dns_for_a_name_of_the_cluster(self, lab: Lab) -> None:
        assert cluster_names_asked_for(lab) == set()

    def test_the_doctor_names_a_certificate_without_ip_sans_and_a_missing_pool_member(self, lab: Lab) -> None:
        (member,) = lab.servers("control-plane-a")
        address = member.addresses[CLUSTER][0]["addr"]
        harm.reissue_controller_certificate(lab, member.name, f"kops-controller.internal.{CLUSTER}")
        pool, errors = harm.delete_pool_member(lab), doctors_errors(lab)
        assert set(errors) == {f"{address}:3988", pool}
        assert f"lacks {address} as an IP SAN" in errors[f"{address}:3988"]
        assert f"no member for {member.name} ({address})" in errors[pool]

    def test_the_doctor_names_a_name_that_nothing_resolves_and_a_missing_3988_rule(self, lab: Lab) -> None:
        name = f"controller.{CLUSTER}"
        harm.add_controller_name(lab, lab.instances("nodes")[0], name)
        group, errors = harm.delete_rule(lab, 3988), doctors_errors(lab)
        assert f"Nothing resolves {name}" in errors[name]
        assert "Add an ingress rule for TCP 3988 from nodes." in errors[group]

    @pytest.mark.long
    def test_the_doctors_fixes_mend_all_four(self, lab: Lab) -> None:
        lab.sh(lab.instances("control-plane-a")[0], f"rm {paths.CONTROLLER}/kops-controller.crt")
        lab.site()
        assert doctors_errors(lab) == {}


@pytest.mark.long
class TestThreeZones:
    """Three members and two workers, with no DNS."""

    @pytest.fixture(scope="class")
    def lab(self, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
        with built(tmp_path_factory.mktemp("zones"), in_three_zones()) as lab:
            yield lab

    def test_it_validates_with_a_member_in_each_zone(self, lab: Lab) -> None:
        output_of(lab.playbook("validate"))
        members = [server for name in "abc" for server in lab.servers(f"control-plane-{name}")]
        assert [server.availability_zone for server in members] == ["az1", "az2", "az3"]
        assert lab.ready_nodes() == {*(server.name for server in members), *lab.instances("nodes")}
        assert len(lab.instances("nodes")) == 2

    def test_pods_reach_each_other_through_the_router(self, lab: Lab) -> None:
        assert_pods_reach_each_other(lab)

    def test_a_second_run_changes_nothing(self, lab: Lab) -> None:
        assert_a_second_run_changes_nothing(lab, machines=5)

    def test_a_new_worker_joins_from_user_data_alone_while_a_member_is_down(self, lab: Lab) -> None:
        compute, (member,) = lab.openstack().compute, lab.servers("control-plane-a")
        compute.stop_server(member)
        eventually(lambda: member.id not in lab.status()["hosts"])
        assert_a_new_worker_joins_by_itself(lab)

    def test_a_member_in_error_is_replaced_and_keeps_its_address(self, lab: Lab) -> None:
        (old,) = lab.servers("control-plane-a")
        lab.break_server(old.id)
        lab.site()
        (new,) = lab.servers("control-plane-a")
        assert new.id != old.id and new.addresses == old.addresses
        assert new.name in lab.ready_nodes()

    def test_no_host_has_asked_dns_for_a_name_of_the_cluster(self, lab: Lab) -> None:
        assert cluster_names_asked_for(lab) == set()


@pytest.mark.long
class TestDesignateAndSwift:
    """The example with records in place of fixed addresses, and its state in Swift."""

    @pytest.fixture(scope="class")
    def lab(self, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
        documents = example()
        documents[0]["spec"] |= {"topology": {"dns": {"type": "Public"}}, "configBase": f"swift://state/{CLUSTER}"}
        with built(tmp_path_factory.mktemp("designate"), documents) as lab:
            yield lab

    def test_the_operator_sees_ready_nodes_by_name(self, lab: Lab) -> None:
        assert len(lab.ready_nodes()) == 2
        assert f"server: https://api.{CLUSTER}" in lab.kubectl("config", "view")

    def test_a_second_run_changes_nothing(self, lab: Lab) -> None:
        assert_a_second_run_changes_nothing(lab, machines=2)

    def test_a_new_worker_joins_from_user_data_alone(self, lab: Lab) -> None:
        assert_a_new_worker_joins_by_itself(lab)

    def test_hosts_have_found_the_controller_by_name(self, lab: Lab) -> None:
        assert f"kops-controller.internal.{CLUSTER}" in cluster_names_asked_for(lab)
