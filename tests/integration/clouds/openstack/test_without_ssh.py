"""A cluster that nobody logs in to: its store is in Swift, its credential in user-data, and proof is required."""

import json
from collections.abc import Iterator

import pytest
import yaml

from support.lab import EXAMPLES, Lab, eventually, output_of, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

CLUSTER = "pond.example.com"
SETTINGS = {"slipway_member_credential": "user_data", "slipway_require_proof": True, "slipway_timeout": 900}


@pytest.fixture(scope="module")
def lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    folder = tmp_path_factory.mktemp("without-ssh")
    cluster, member, workers, _ = yaml.safe_load_all((EXAMPLES / "openstack.yaml").read_text())
    cluster["spec"]["configBase"] = f"swift://state/{CLUSTER}"
    (folder / "cluster.yaml").write_text(yaml.safe_dump_all([cluster, member, workers]))
    with running_lab(folder / "lab", folder / "cluster.yaml", "--delay=1") as lab:
        lab.site(**SETTINGS)
        yield lab


def pod_routes(lab: Lab) -> dict[str, str]:
    (router,) = lab.openstack().network.routers()
    return {route["destination"]: route["nexthop"] for route in router.routes}


def routes_that_nodes_need(lab: Lab) -> dict[str, str]:
    nodes = json.loads(lab.kubectl("get", "nodes", "--output=json"))["items"]
    return {node["spec"]["podCIDR"]: node["status"]["addresses"][0]["address"] for node in nodes}


def test_both_machines_join_from_user_data_and_only_root_reads_the_credential(lab: Lab) -> None:
    (member,), (worker,) = lab.instances("control-plane-a"), lab.instances("nodes")
    assert lab.ready_nodes() == {member, worker}
    assert "Accepted" not in lab.journal(member, "ssh")
    file = "/etc/slipway/openstack-credential.json"
    assert lab.sh(member, f"stat -c %a {file}") == "600"
    secret = json.loads(lab.sh(member, f"cat {file}"))["secret"]
    assert secret not in lab.sh(member, "journalctl; cat /opt/kops/conf/*")
    assert secret not in lab.sh(worker, "cat /var/lib/cloud/instance/user-data.txt /opt/kops/conf/*")


def test_a_workers_id_alone_gets_nothing_even_from_its_own_address(lab: Lab) -> None:
    (member,), (worker,) = lab.instances("control-plane-a"), lab.servers("nodes")
    assert lab.openstack().compute.get_server_password(worker).startswith("slipway-key-sha256:")
    body = json.dumps({"apiVersion": "bootstrap.kops.k8s.io/v1alpha1", "includeNodeConfig": True})
    options = f"-sS --cacert /srv/kubernetes/ca.crt -H 'Authorization: x-openstack-id {worker.id}' -d '{body}'"
    answer = lab.sh(worker.name, f"curl {options} https://kops-controller.internal.{CLUSTER}:3988/bootstrap")
    assert answer == "failed to verify token"
    assert f"{worker.name} has published a key, so its id alone will not do" in lab.journal(member, "kops-controller")


def test_the_member_writes_a_backup_to_swift(lab: Lab) -> None:
    output_of(lab.playbook("etcd_backup", **SETTINGS))
    stored = lab.openstack().object_store.objects("state", prefix=f"{CLUSTER}/backups/etcd/main/")
    assert any(one.name.endswith("/etcd.backup.gz") for one in stored)


def test_the_node_route_and_lease_of_a_deleted_server_go(lab: Lab) -> None:
    (member,), (worker,) = lab.instances("control-plane-a"), lab.servers("nodes")
    leases = ("get", "leases", "--namespace=slipway-servers", "--output=name")
    assert (len(pod_routes(lab)), pod_routes(lab)) == (2, routes_that_nodes_need(lab))
    assert lab.kubectl(*leases).endswith(worker.id)
    lab.openstack().compute.delete_server(worker)
    eventually(lambda: len(pod_routes(lab)) == 1 and pod_routes(lab) == routes_that_nodes_need(lab), 300)
    lab.sh(member, "systemctl restart kops-controller")
    eventually(lambda: not lab.kubectl(*leases), 120)
