"""The Launch link, and the control plane's access rules, against OpenStack's real APIs."""

from contextlib import ExitStack

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.store import layout
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.openstack.api import OpenStack
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan

from integration.clouds.openstack import harm
from integration.clouds.openstack.test_doctor import NAME, Ward
from support.lab import eventually
from support.openstack_project import manifest

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def built(project):
    return Ward(project)


@pytest.fixture
def ward(built):
    with ExitStack() as built.undo:
        yield built


@pytest.fixture
def admin(project):
    return project.lab.openstack(admin=True)


def grown(**nodes):
    return manifest(name=NAME, nodes={"minSize": 2, "maxSize": 2, **nodes})


def said(findings):
    return "\n".join(map(str, findings))


def test_a_healthy_cluster_has_no_finding_and_the_name_servers_of_its_external_network(ward):
    findings = ward.examine()
    assert [one for one in findings.warnings if "launch" in one.message or "name-servers" in one.message] == []
    verdicts = {proof.name: proof.verdict for proof in findings.proofs}
    assert {verdicts[name] for name in ("members-launch", "workers-launch", "quotas", "name-servers")} == {"pass"}
    network = ward.project.lab.openstack().network
    (outside,) = network.subnets(network_id=network.find_network("public").id)
    assert ward.owned("subnet")["dns_nameservers"] == outside.dns_nameservers != []


def test_a_withdrawn_image_blocks_only_what_needs_a_new_server(ward, admin):
    image, project = admin.image.find_image("debian-12"), ward.project
    admin.image.deactivate_image(image)
    ward.undo.callback(admin.image.reactivate_image, image)
    findings = ward.examine()
    assert findings.errors == [] and "no active image debian-12: it is deactivated" in said(findings.warnings)
    assert project.apply(manifest({"sshAccess": ["192.0.2.0/24"]}, NAME), check=True).changes
    assert "The next new server would fail" in said(project.findings.warnings)
    assert any(hop.stops_launch for proof in project.findings.proofs for hop in proof.hops)
    assert "it is deactivated" in project.refusal(grown())


def test_an_image_that_is_hidden_from_lists_is_found_by_its_id(ward, admin):
    image = admin.image.find_image("debian-12")
    admin.image.update_image(image, is_hidden=True, min_disk=21)
    ward.undo.callback(admin.image.update_image, image, is_hidden=False, min_disk=0)
    assert "A root disk of 20 GiB is too small" in ward.project.refusal(grown(image=image.id))


def test_a_larger_flavor_must_fit_the_quota_before_a_server_is_deleted_for_it(ward, admin):
    flavor = admin.compute.create_flavor(name="vast", vcpus=500, ram=4096, disk=20)
    ward.undo.callback(admin.compute.delete_flavor, flavor)
    text, worker = manifest(name=NAME, nodes={"machineType": "vast"}), ward.machines["nodes"]
    ward.project.apply(text, check=True)
    assert "Nova quota cores: Replacing the servers would fail" in said(ward.project.findings.warnings)
    ward.cloud.replacer(ward.plan).require_quota([worker])
    replacer = ward.cloud.replacer(require_plan(ward.project.settings(text)))
    with pytest.raises(SlipwayError, match="Nova quota cores: The cluster needs 498 more"):
        replacer.require_quota([worker])
    with pytest.raises(SlipwayError, match="Nova quota cores: The cluster needs 996 more"):
        replacer.require_quota([worker], under_way=[worker])


def test_a_full_allocation_pool_is_refused_only_when_the_group_grows(ward):
    subnet = ward.owned("subnet", "az1")
    ward.change("subnet", subnet, allocation_pools=[])
    assert ward.project.apply(ward.text, check=True).changes == []
    assert "needs 1 more addresses in az1, whose allocation pools have 0 free" in ward.project.refusal(grown())


def test_each_services_quota_is_named_in_one_run(ward, admin):
    project = ward.api.project
    limits = {
        admin.network: (f"/quotas/{project}", "quota", "router", 10),
        admin.block_storage: (f"/os-quota-sets/{project}", "quota_set", "gigabytes", 5000),
        admin.load_balancer: (f"/lbaas/quotas/{project}", "quota", "member", -1),
    }
    for service, (path, key, name, ample) in limits.items():
        forced = {"force": True} if service is admin.network else {}
        assert service.put(path, json={key: {name: 20 if name == "gigabytes" else 1, **forced}}).ok
        ward.undo.callback(service.put, path, json={key: {name: ample}})
    refusal = ward.project.refusal(manifest(name="second.example.com"))
    for title in ("Neutron quota router", "Cinder quota gigabytes", "Octavia quota pool_member"):
        assert f"{title}: The cluster needs" in refusal


def test_address_pairs_on_another_projects_network_are_refused_as_neutron_would(ward, admin):
    network = admin.network.create_network(name="lent", shared=True)
    ward.undo.callback(admin.network.delete_network, network)
    subnet = admin.network.create_subnet(network_id=network.id, cidr="10.50.0.0/24", ip_version=4)
    body = {"port": {"network_id": network.id, "allowed_address_pairs": [{"ip_address": "10.50.0.9"}]}}
    assert ward.project.lab.openstack().network.post("/ports", json=body).status_code == 403
    cluster = {"networkID": network.id, "networkCIDR": None, "networking": {"calico": {}}}
    cluster["subnets"] = [{"name": "az1", "zone": "az1", "type": "Private", "id": subnet.id}]
    nodes = {"annotations": {"openstack.kops.io/allowedAddressPair/0": "10.50.0.9"}}
    text = manifest(cluster, "lent.example.com", nodes=nodes, bastions={"subnets": ["az1"]})
    assert "lets only its owner set address pairs" in ward.project.refusal(text)


@pytest.mark.parametrize("addons", [False, True])
def test_keystones_middleware_lets_the_control_plane_make_its_calls(ward, tmp_path, addons):
    ward.project.apply(ward.text, cloud_controller=addons)
    ward.undo.callback(ward.project.apply, ward.text)
    (tmp_path / "credential").write_bytes(ward.cloud.store.get(layout.CLOUD_CREDENTIAL))
    api = OpenStack(tmp_path / "credential", lambda _: "", timeout=60)
    network = ward.owned("network")["id"]

    def status(method, service, path):
        try:
            return api.send(method, api.endpoint(service) + path)[0]
        except SlipwayError as error:
            assert "gave 401" in str(error)
            return 401

    assert status("GET", "network", "/security-groups") == 200
    for path in ("/floatingips", f"/networks/{network}", "/security-group-rules", "/extensions"):
        assert status("GET", "network", path) == (200 if addons else 401)
    assert (status("GET", "block-storage", "/attachments") != 401) == addons
    assert status("DELETE", "network", f"/networks/{network}") == 401


def test_the_doctor_quotes_nova_when_it_has_placed_no_server_at_all(ward):
    compute = ward.project.lab.openstack().compute
    ward.undo.callback(ward.project.apply, ward.text)
    ward.undo.callback(harm.ask_for_what_no_host_has(ward.project.lab))
    gone = {machine.cloud_id for machine in ward.machines.values()}
    for server in gone:
        compute.delete_server(server)
    eventually(lambda: gone.isdisjoint(server.id for server in compute.servers()), 120)
    assert "has 0 of 1 servers running" in ward.examine().errors[0].message
    with pytest.raises(SlipwayError, match="could not build"):
        ward.project.apply(ward.text)
    first = ward.examine().errors[0]
    assert first.code == "path-launch" and "is in ERROR: No valid host was found" in first.message
