"""destroy.yml, the removal of a group and the lock, on OpenStack's own services."""

import json
from dataclasses import replace
from functools import partial

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.registry import open_cloud
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.destroy.destroy import destroy_cluster
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.destroy.group_removal import remove_groups
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import Lock, LockedError
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.runs import Runner

from support.aws_inventory import THIS_RUN
from support.lab import eventually, output_of
from support.openstack_project import CutOffError, Project, manifest

pytestmark = pytest.mark.long

NAME = "drain.example.com"
EXTRA_GROUP = """---
{apiVersion: kops.k8s.io/v1alpha2, kind: InstanceGroup, metadata: {name: old},
 spec: {role: Node, image: debian-12, machineType: m1.medium, minSize: 1, maxSize: 1, subnets: [utility-az1]}}
"""
LOCK = partial(Lock, runner=THIS_RUN)
LOCK_OF_THE_DEAD = partial(Lock, runner=replace(THIS_RUN, birth="earlier"))


def contents(project: Project) -> dict[str, list[str]]:
    sdk = project.lab.openstack()
    network, compute = sdk.network, sdk.compute
    lists = {
        **{
            name: getattr(network, name)()
            for name in ("networks", "subnets", "routers", "ports", "ips", "security_groups", "security_group_rules")
        },
        **{name: getattr(compute, name)() for name in ("servers", "server_groups", "keypairs")},
        "volumes": sdk.block_storage.volumes(),
        "balancers": sdk.load_balancer.load_balancers(),
        "credentials": sdk.identity.application_credentials(sdk.current_user_id),
    }
    keys = ("id", "name", "tags", "routes", "metadata", "port_id")
    return {kind: sorted(json.dumps([one.get(key) for key in keys]) for one in found) for kind, found in lists.items()}


def act_as_kubernetes(project: Project, cluster: str, subnet: str) -> None:
    sdk, service = project.lab.openstack(), f"Kubernetes external service default/web from cluster {cluster}"
    sdk.block_storage.create_volume(name="pvc-1", size=1, metadata={"cinder.csi.openstack.org/cluster": cluster})
    sdk.network.create_security_group(
        name="lb-sg-1-default-web",
        description=f"Security Group for default/web Service LoadBalancer in cluster {cluster}",
    )
    balancer = sdk.load_balancer.create_load_balancer(
        name=f"kube_service_{cluster}_default_web", description=service, vip_subnet_id=subnet
    )
    eventually(lambda: sdk.load_balancer.get_load_balancer(balancer.id).provisioning_status == "ACTIVE", 120)
    public = sdk.network.find_network("public").id
    sdk.network.create_ip(
        floating_network_id=public, port_id=balancer.vip_port_id, description=f"Floating IP for {service}"
    )


def route_pods(project: Project, router: str, cluster: str) -> None:
    network = project.lab.openstack().network
    (port,) = network.ports(name=f"port-nodes-1-{cluster.replace('.', '-')}")
    found, route = (
        network.find_router(router),
        {"destination": "100.96.1.0/24", "nexthop": port.fixed_ips[0]["ip_address"]},
    )
    network.update_router(found, routes=[*found.routes, route])


def destroy(project: Project, text: str, *, cut_after: int = 0, check: bool = False) -> list[str]:
    with project.watching(cut_after):
        settings = project.settings(text, confirm=NAME, delete_state=True)
        lock = LOCK_OF_THE_DEAD if cut_after else LOCK
        outcome = destroy_cluster(require_plan(settings), settings, check=check, say=print, open_lock=lock)
    return list(map(str, outcome.changes))


def test_the_project_is_left_as_it_was(project: Project) -> None:
    sdk, text = project.lab.openstack(), manifest(name=NAME)
    sdk.block_storage.create_volume(name="theirs", size=1, metadata={"cinder.csi.openstack.org/cluster": f"{NAME}.au"})
    before = contents(project)
    project.apply(text + EXTRA_GROUP)
    with project.watching():
        settings = project.settings(text, remove_groups=("old",))
        removed = remove_groups(require_plan(settings), settings, check=False, say=print, open_lock=LOCK)
    assert [change.kind for change in removed] == ["machine", "floating_ip", "server_group", "port", "state"]
    subnet = sdk.network.find_subnet(f"az1.{NAME}")
    act_as_kubernetes(project, NAME, subnet.id)
    route_pods(project, NAME.replace(".", "-"), NAME)
    group = sdk.network.find_security_group(f"nodes.{NAME}")
    guest = sdk.network.create_port(name="guest", network_id=subnet.network_id, security_group_ids=[group.id])
    other = sdk.network.create_subnet(network_id=subnet.network_id, cidr="192.168.7.0/24", ip_version=4)
    server = project.lab.servers("nodes")[0]
    sdk.compute.lock_server(server)
    with pytest.raises(SlipwayError, match="nothing was changed") as refused:
        destroy(project, text)
    assert project.writes == []
    assert str(refused.value).splitlines()[1:] == [
        f"  The port guest ({guest.id}) is not the cluster's, and is in its security group {group.name}. Take it out.",
        f"  The port guest ({guest.id}) is not the cluster's, and uses its network. Remove it.",
        f"  The subnet {other.id} is not the cluster's, and is in its network {NAME}. Remove it.",
        f"  The server {server.name} is locked. Unlock it: `openstack server unlock {server.id}`.",
    ]
    sdk.compute.unlock_server(server)
    sdk.network.delete_port(guest)
    sdk.network.delete_subnet(other)

    claimed = sdk.block_storage.find_volume("pvc-1")
    play = partial(project.lab.playbook, "destroy", slipway_manifest_text=text, slipway_confirm=NAME)
    assert f"{claimed.id} (of pvc-1; its reclaim policy is unknown)" in output_of(play())
    assert sdk.block_storage.get_volume(claimed.id).status == "available"
    output_of(play(slipway_delete_state=True, slipway_delete_volumes=True))
    assert contents(project) == before


def test_a_shared_network_with_designate_and_swift_and_a_run_that_is_cut_off_again_and_again(project: Project) -> None:
    sdk = project.lab.openstack()
    network = sdk.network.create_network(name="lent")
    subnet = sdk.network.create_subnet(network_id=network.id, cidr="10.30.16.0/20", ip_version=4)
    router = sdk.network.create_router(
        name="lent", external_gateway_info={"network_id": sdk.network.find_network("public").id}
    )
    sdk.network.add_interface_to_router(router, subnet.id)
    sdk.network.update_router(router, routes=[{"destination": "100.96.9.0/24", "nexthop": "10.30.16.250"}])
    sdk.object_store.create_container("teardown")
    zone = sdk.dns.create_zone(name=f"{NAME}.", email="admin@example.com")
    sdk.dns.create_recordset(zone, name=f"www.{NAME}.", type="A", records=["198.51.100.7"])
    subnets = [
        {"name": "az1", "zone": "az1", "type": "Private", "id": subnet.id},
        {"name": "utility-az1", "zone": "az1", "type": "Utility", "id": subnet.id},
    ]
    shared = {"networkID": network.id, "subnets": subnets, "topology": {"dns": {"type": "Public"}}}
    text, before = manifest(shared | {"configBase": f"swift://teardown/{NAME}"}, NAME), contents(project)
    sdk.object_store.set_container_metadata("teardown", read_ACL=".r:*")
    assert "Anyone can read the container teardown" in project.refusal(text)
    sdk.object_store.set_container_metadata("teardown", read_ACL=".r:-*")
    project.apply(text, check=True)
    assert "unversioned-store" in [finding.code for finding in project.findings.warnings]
    sdk.object_store.create_container("teardown-versions")
    sdk.object_store.post("teardown", headers={"X-History-Location": "teardown-versions"})
    project.apply(text)
    assert "unversioned-store" not in [finding.code for finding in project.findings.warnings]
    route_pods(project, "lent", NAME)
    with project.watching():
        settings = project.settings(text)
        store = open_cloud(require_plan(settings).cluster, settings).store
        with Lock(store, Runner("site.yml", "ann", "laptop", 41, "", "")), pytest.raises(LockedError, match="ann"):
            destroy(project, text)
    for _ in range(60):
        try:
            # It dies with the lock in hand, which takes two writes the first time.
            destroy(project, text, cut_after=4)
            break
        except CutOffError:
            continue
    assert destroy(project, text) == []
    assert contents(project) == before
    assert [one.name for one in sdk.dns.recordsets(zone, type="A") if one.action != "DELETE"] == [f"www.{NAME}."]
    assert list(sdk.object_store.objects("teardown")) == []
