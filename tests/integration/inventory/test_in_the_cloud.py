"""The inventory against the cloud API. `ssh -G` reads the real config, and so runs its helper, but dials nothing."""

import json
import shlex
import subprocess
import threading
from pathlib import Path

import pytest
import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common import tags
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.hosts import CONSOLES_AT_ONCE
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import load_settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.inventory.listing import InventorySource

from support.aws_account import NAME, PRIVATE_SUBNETS, manifest, quiet
from support.lab import execute, output_of
from support.memory import SSH_KEY, build

TEXT = manifest(
    {"sshAccess": ["198.51.100.0/24"], "subnets": PRIVATE_SUBNETS, "api": {"loadBalancer": {"type": "Public"}}},
    nodes={"nodeLabels": {"team": "shop"}, "cloudLabels": {"db-password": "c4nary"}},
    bastions={"role": "Bastion", "subnets": ["utility-a"]},
)
JUMP = f"bastion.{NAME}"


def key_of(machine):
    return f"ssh-ed25519 AAAA{machine.replace('-', '')}"


class Cluster:
    def __init__(self, account):
        build(account, TEXT, ssh_public_key=SSH_KEY)
        self.cloud = account.cloud
        self.folder = account.folder
        self.ec2 = account.cloud.client("ec2")
        self.variables = {
            "slipway_manifest": str(self.folder / "cluster.yaml"),
            "slipway_aws": account.settings.aws,
            "slipway_work_dir": str(self.folder / "100% work"),
        }

    def instances(self, group):
        filters = [{"Name": f"tag:{tags.GROUP}", "Values": [group]}]
        filters.append({"Name": "instance-state-name", "Values": ["running"]})
        found = self.ec2.describe_instances(Filters=filters)["Reservations"]
        return [instance for reservation in found for instance in reservation["Instances"]]

    def launch(self, group, count=1):
        like = self.instances(group)[0]
        own = [tag for tag in like["Tags"] if not tag["Key"].startswith("aws:")]
        launched = self.ec2.run_instances(
            **{key: like[key] for key in ("ImageId", "InstanceType", "SubnetId")},
            MinCount=count,
            MaxCount=count,
            TagSpecifications=[{"ResourceType": "instance", "Tags": own}],
        )
        return [instance["InstanceId"] for instance in launched["Instances"]]

    def boot(self, *machines):
        for machine in machines:
            console = f"-----BEGIN SSH HOST KEY KEYS-----\n{key_of(machine)}\n-----END SSH HOST KEY KEYS-----\n"
            self.cloud.control("PUT", f"instances/{machine}/console", console.encode())

    def source(self, *, self_contained=False, seconds=20, **more):
        variables = self.variables | more
        return InventorySource(
            self.folder / "a.slipway.yml", variables, load_settings(variables), self_contained, seconds
        )

    def read(self, source):
        self.cloud.clear_calls()
        return source.read(quiet)

    def ssh(self, source, alias):
        """Return the options that ssh would connect with, and the keys that it would accept."""
        folder = source.folder(NAME)
        line = ["ssh", "-G", "-F", folder.config, alias]
        done = subprocess.run(line, capture_output=True, text=True, check=True, env=self.cloud.environment)
        options = dict(line.split(" ", 1) for line in done.stdout.splitlines())
        return options, folder.host_keys().get(alias)


@pytest.fixture
def cluster(account):
    return Cluster(account)


def test_keys_are_fetched_when_ssh_needs_them_even_from_a_console_that_is_late(cluster):
    source = cluster.source()
    calls = []
    for _ in range(2):
        machines = cluster.launch("nodes", CONSOLES_AT_ONCE)
        listing = cluster.read(source)
        calls.append(len(cluster.cloud.calls()))
    assert calls[0] == calls[1]
    assert all(host["slipway_reachable"] for host in listing["hosts"].values())

    late = threading.Timer(3, cluster.boot, machines)
    late.start()
    options, keys = cluster.ssh(source, machines[-1])
    late.join()
    assert (options["stricthostkeychecking"], options["hostkeyalias"]) == ("true", machines[-1])
    assert keys == [key_of(machines[-1])]
    cluster.cloud.clear_calls()
    assert cluster.ssh(source, machines[-1])[1] == keys
    assert cluster.cloud.calls() == []
    assert source.still_holds(listing)
    assert not cluster.source(slipway_aws={**cluster.variables["slipway_aws"], "profile": "b"}).still_holds(listing)


@pytest.mark.long
def test_a_failed_jump_finds_the_new_bastion_and_outdates_the_cache(cluster):
    # Every connection fails at once, with no packet sent.
    source = cluster.source(slipway_ssh_proxy_command="false")
    (old,) = (instance["InstanceId"] for instance in cluster.instances("bastions"))
    cluster.boot(old)
    listing = cluster.read(source)
    cluster.cloud.client("autoscaling").terminate_instance_in_auto_scaling_group(
        InstanceId=old, ShouldDecrementDesiredCapacity=False
    )
    (new,) = cluster.instances("bastions")
    cluster.boot(new["InstanceId"])
    (worker,) = (instance["InstanceId"] for instance in cluster.instances("nodes"))
    cluster.boot(worker)
    line = ["sh", str(source.folder(NAME).path / "helper.sh"), "jump", JUMP, "[10.0.16.4]:22"]
    assert execute(line, cluster.cloud.environment).returncode == 255
    assert source.folder(NAME).host_keys()[JUMP] == [key_of(new["InstanceId"])]
    assert not source.still_holds(listing)


@pytest.mark.long
def test_an_inventory_that_is_stored_waits_for_a_new_machines_key(cluster):
    ids = {group: cluster.instances(group)[0]["InstanceId"] for group in ("member", "bastions", "nodes")}
    cluster.boot(ids["member"], ids["bastions"])
    hurried = cluster.read(cluster.source(self_contained=True, seconds=0))
    assert not hurried["is_settled"]
    assert not hurried["hosts"][ids["nodes"]]["slipway_reachable"]
    late = threading.Timer(0.5, cluster.boot, [ids["nodes"]])
    late.start()
    source = cluster.source(self_contained=True)
    assert key_of(ids["nodes"]) in source.ssh_arguments(cluster.read(source))[ids["nodes"]]
    assert not Path(cluster.variables["slipway_work_dir"]).exists()


def test_a_template_groups_and_the_cache_through_ansible(cluster):
    folder = cluster.folder
    (folder / "cluster.yaml.j2").write_text(TEXT.replace("shop", "{{ team }}"))
    (folder / "group_vars").mkdir()
    shared = {**cluster.variables, "slipway_manifest": "{{ inventory_dir }}/cluster.yaml.j2", "team": "red"}
    (folder / "group_vars/slipway_clusters.yml").write_text(yaml.safe_dump(shared))
    (folder / "clusters.ini").write_text("[slipway_clusters]\nprod\n")
    source = {
        "plugin": "slipway.cluster.hosts",
        "slipway_cluster_host": "prod",
        "strict": True,
        "keyed_groups": [{"key": "slipway_zone", "prefix": "zone"}, {"key": "slipway_node_labels", "prefix": "label"}],
        "groups": {"medium": "slipway_instance_type == 't3.medium' and slipway_role == 'node'"},
        "compose": {"ansible_host": "slipway_private_address"},
        "cache": True,
        "cache_plugin": "ansible.builtin.jsonfile",
        "cache_connection": str(folder / "cache"),
    }
    (folder / "a.slipway.yml").write_text(yaml.safe_dump(source))
    line = ["ansible-inventory", "-i", str(folder / "clusters.ini"), "-i", str(folder / "a.slipway.yml"), "--list"]
    first = json.loads(output_of(execute(line, cluster.cloud.environment)))
    cluster.cloud.clear_calls()
    assert json.loads(output_of(execute(line, cluster.cloud.environment))) == first
    assert cluster.cloud.calls() == []

    (worker,) = cluster.instances("nodes")
    name = worker["InstanceId"]
    for group in ("slipway_node", "slipway_group_nodes", "label_team_red", "medium"):
        assert first[group]["hosts"] == [name]
    assert len(first["zone_eu_west_1a"]["hosts"]) == len(first["slipway_cluster_fields_example_com"]["hosts"]) == 3
    assert first["slipway_clusters"]["hosts"] == ["prod"]
    variables = json.loads(
        json.dumps(first["_meta"]["hostvars"][name]), object_hook=lambda d: d.get("__ansible_unsafe", d)
    )
    assert (variables["slipway_cluster_host"], variables["ansible_ssh_host"]) == ("prod", name)
    assert f"-oHostName={worker['PrivateIpAddress']}" in shlex.split(variables["ansible_ssh_common_args"])
    kept = [
        file.read_text() for place in ("cache", "100% work") for file in (folder / place).rglob("*") if file.is_file()
    ]
    assert len(kept) > 3
    for secret in ("c4nary", cluster.variables["slipway_aws"]["secret_key"]):
        assert secret not in "".join(kept)
