"""The doctor, and the proof before a write, over the real APIs. No host boots, so no probe runs."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256
from unittest import mock

import pytest
import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.protocol import config_hash
from ansible_collections.slipway.cluster.plugins.module_utils.common.store import layout
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.openstack.connection import BALANCER, DNS, NETWORK
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.openstack.owned import owned_of
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.registry import open_cloud
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.doctor.diagnosis import diagnose
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.doctor.manifest import plan_as_far_as_needed
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.doctor.ssh_probes import SshProbes
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan

from support.lab import eventually
from support.openstack_project import Json, Project, manifest

pytestmark = pytest.mark.long

NAME, MEMBER = "ward.example.com", "control-plane-a"


class Ward:
    """A built cluster. Each harm is undone by `undo`."""

    def __init__(self, project: Project) -> None:
        self.project, self.text, self.undo = project, manifest(name=NAME), ExitStack()
        nodes = project.apply(self.text).nodes
        self.kube_envs = {group: yaml.safe_load(node["kube_env"]) for group, node in nodes.items()}
        self.settings = project.settings(self.text, probe_hosts=False)
        self.plan = require_plan(self.settings)
        with project.watching():
            self.cloud = open_cloud(self.plan.cluster, self.settings)
        self.api, self.machines = self.cloud.api, {one.group.name: one for one in self.cloud.machines(self.plan)}

    def examine(self, *, over_ssh: bool = True) -> Findings:
        shown = [(self.machines[group], yaml.safe_dump(env)) for group, env in self.kube_envs.items() if over_ssh]
        findings = Findings()
        with self.project.watching(), mock.patch.object(SshProbes, "read", return_value=shown):
            diagnose(plan_as_far_as_needed(self.settings, findings), self.settings, findings)
        assert self.project.writes == []
        return findings

    def names(self, *words: str) -> None:
        """Assert that one error has all the words, and that every error has the first."""
        errors = [str(error) for error in self.examine().errors]
        assert any(all(word in error for word in words) for error in errors), errors
        assert all(words[0] in error for error in errors), errors

    def owned(self, kind: str, name: str = "") -> Json:
        return next(one for one in owned_of(self.api, kind, NAME) if one.get("name", "").startswith(name))

    def octavia(self, method: str, path: str, body: Json | None = None) -> Json:
        answer = self.api.call(BALANCER, method, f"/lbaas/{path}", body)
        eventually(lambda: self.owned("load_balancer")["provisioning_status"] == "ACTIVE")
        return answer

    def change(self, kind: str, resource: Json, **fields: object) -> str:
        def put(values: Json) -> None:
            self.api.call(NETWORK, "PUT", f"/{kind}s/{resource['id']}", {kind: values})

        put(fields)
        self.undo.callback(put, {key: resource[key] for key in fields})
        return resource["id"]

    def boots_with(self, group: str, edit: Callable[[Json], object]) -> None:
        self.undo.callback(self.kube_envs.__setitem__, group, json.loads(json.dumps(self.kube_envs[group])))
        edit(self.kube_envs[group])

    def rule(self, group: str, **fields: object) -> Callable[[], None]:
        body = {"security_group_id": group, "direction": "ingress", "protocol": "tcp", **fields}
        made = self.api.call(NETWORK, "POST", "/security-group-rules", {"security_group_rule": body})
        return lambda: self.api.delete(NETWORK, f"/security-group-rules/{made['security_group_rule']['id']}")


@pytest.fixture(scope="module")
def built(project: Project) -> Ward:
    return Ward(project)


@pytest.fixture
def ward(built: Ward) -> Iterator[Ward]:
    with built.undo:
        yield built


def test_a_sound_cluster_has_no_fault_and_what_ssh_did_not_show_is_unknown(ward: Ward) -> None:
    for over_ssh, boots in ((True, "pass"), (False, "unknown")):
        findings = ward.examine(over_ssh=over_ssh)
        assert findings.errors == []
        verdicts = {proof.name: proof.verdict for proof in findings.proofs}
        assert verdicts["members-boot"] == verdicts["workers-boot"] == boots
        for flow in ("worker-to-controller", "operator-to-api", "operator-to-bastion", "strangers-to-api"):
            assert verdicts[flow] == "pass"


def test_a_controller_certificate_without_ip_sans(ward: Ward) -> None:
    store, record = ward.cloud.store, json.loads(ward.cloud.store.get(layout.group(MEMBER)))
    config = yaml.safe_load(store.get(layout.node_config("control_plane", MEMBER, record["config_sha256"])))
    config["ControlPlane"]["controller"]["certificate_names"] = [f"kops-controller.internal.{NAME}"]
    text = yaml.safe_dump(config).encode()
    store.put(layout.node_config("control_plane", MEMBER, sha256(text).hexdigest()), text)
    ward.boots_with(MEMBER, lambda boot: boot.update(NodeupConfigHash=config_hash(text)))
    ward.names("controller certificate", f"lacks {ward.machines[MEMBER].private_address} as an IP SAN")


def test_a_name_in_kube_env_that_nothing_resolves(ward: Ward) -> None:
    name = f"kops-controller.internal.{NAME}"
    ward.boots_with("nodes", lambda boot: boot["ConfigServer"].update(servers=[f"https://{name}:3988/"]))
    assert ward.examine().errors == []
    ward.boots_with("nodes", lambda boot: boot["Slipway"]["host_names"].remove(name))
    ward.names(f"Nothing resolves {name}", "kube_env.yaml of nodes")


def test_a_missing_3988_rule(ward: Ward) -> None:
    group = ward.owned("security_group", "masters")
    (rule,) = (one for one in group["security_group_rules"] if one["port_range_min"] == 3988)
    ward.api.delete(NETWORK, f"/security-group-rules/{rule['id']}")
    kept = ("port_range_min", "port_range_max", "remote_group_id", "description")
    ward.undo.callback(ward.rule, group["id"], **{key: rule[key] for key in kept})
    ward.names(group["id"], f"masters.{NAME}", "TCP 3988", f"from nodes.{NAME}", "worker-to-controller")


def test_a_missing_pool_member(ward: Ward) -> None:
    pool = ward.owned("load_balancer")["pools"][0]["id"]
    (member,) = ward.octavia("GET", f"pools/{pool}/members")["members"]
    fields = {key: member[key] for key in ("name", "address", "protocol_port", "subnet_id")}
    ward.octavia("DELETE", f"pools/{pool}/members/{member['id']}")
    ward.undo.callback(ward.octavia, "POST", f"pools/{pool}/members", {"member": fields})
    ward.names(pool, f"no member for {ward.machines[MEMBER].id} ({member['address']})", "operator-to-api")


def test_faults_in_ports_the_router_the_listener_and_the_credential_are_named_in_one_run(ward: Ward) -> None:
    worker, router = ward.owned("port", "port-nodes"), ward.owned("router")
    listener = ward.owned("load_balancer")["listeners"][0]["id"]
    ward.change(
        "router", router, routes=[{"destination": "100.96.1.0/24", "nexthop": worker["fixed_ips"][0]["ip_address"]}]
    )
    bastion = ward.change("port", ward.owned("port", "port-bastions"), port_security_enabled=False, security_groups=[])
    ward.octavia("PUT", f"listeners/{listener}", {"listener": {"allowed_cidrs": ["192.0.2.0/24"]}})
    ward.undo.callback(
        ward.octavia, "PUT", f"listeners/{listener}", {"listener": {"allowed_cidrs": ["198.51.100.0/24"]}}
    )
    stored = ward.cloud.store.get(layout.CLOUD_CREDENTIAL)
    ward.cloud.store.put(layout.CLOUD_CREDENTIAL, json.dumps({**json.loads(stored), "secret": "outdated"}).encode())
    ward.undo.callback(ward.cloud.store.put, layout.CLOUD_CREDENTIAL, stored)
    errors = "\n".join(map(str, ward.examine().errors))
    for words in (
        f"{worker['id']}: The port of {ward.machines['nodes'].id} has no allowed address pair for 100.96.1.0/24",
        f"{bastion}: TCP 22 is open to the whole internet, which spec.sshAccess does not list. Turn port security on",
        f"{listener}: The listener's allowed CIDRs are 192.0.2.0/24, and lack 198.51.100.0/24",
        f"{listener}: TCP 443 is open to 192.0.2.0",
        f"{json.loads(stored)['id']}: Keystone refuses the control plane's application credential",
    ):
        assert words in errors


def test_a_disabled_router_and_a_lost_floating_ip(ward: Ward) -> None:
    router, balancer = ward.change("router", ward.owned("router"), admin_state_up=False), ward.owned("load_balancer")
    address = next(one for one in owned_of(ward.api, "floating_ip", NAME) if one["port_id"] == balancer["vip_port_id"])
    ward.change("floatingip", address, port_id=None)
    errors = ward.examine().errors
    assert {error.field for error in errors} == {router, balancer["id"]}
    assert f"openstack router set --enable {router}" in errors[0].message


def test_site_refuses_before_its_first_write_when_anothers_rule_opens_etcd(ward: Ward) -> None:
    group = ward.owned("security_group", "masters")["id"]
    ward.undo.callback(ward.rule(group, port_range_min=4001, port_range_max=4001, remote_ip_prefix="10.30.0.0/16"))
    refusal = ward.project.refusal(manifest(name=NAME, nodes={"minSize": 2, "maxSize": 2}))
    assert group in refusal and "workers-to-etcd" in refusal


def test_records_in_designate(ward: Ward) -> None:
    zone = ward.api.call(DNS, "POST", "/zones", {"name": f"{NAME}.", "email": "doctor@example.com"})["id"]
    ward.undo.callback(ward.api.delete, DNS, f"/zones/{zone}")
    records = {"api": "192.0.2.1", "api.internal": ward.machines[MEMBER].private_address}
    for name, address in records.items():
        ward.api.call(
            DNS, "POST", f"/zones/{zone}/recordsets", {"name": f"{name}.{NAME}.", "type": "A", "records": [address]}
        )
    ward.undo.callback(setattr, ward, "settings", ward.settings)
    ward.settings = replace(ward.settings, set={"spec.topology.dns.type": "Public"})
    findings = ward.examine(over_ssh=False)
    assert {error.field for error in findings.errors} == {zone}
    stale, missing = (error.message for error in findings.errors)
    assert f"api.{NAME} gives 192.0.2.1, which no running control_plane machine has" in stale
    assert f"has no address record for kops-controller.internal.{NAME}" in missing
    assert next(proof.verdict for proof in findings.proofs if proof.name == "worker-to-api") == "pass"
