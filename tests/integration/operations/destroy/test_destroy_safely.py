"""destroy.yml keeps the volumes of claims, and refuses before its first write if anything would stop it midway."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest import mock

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.aws.session import Aws, AwsError
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.store import layout
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.base import record_text
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.folder import FolderStore
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.admin import Admin
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.live_cluster import open_cluster
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.teardown import machines
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.destroy import claimed_volumes
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.destroy import destroy as destroying
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.provider.removal import MACHINE, Removal, Volume
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import Lock

from integration.operations.destroy.test_destroy import (
    BALANCED,
    ZONE,
    act_as_kubernetes,
    admit,
    in_shared_vpc,
    point,
    tagged,
)
from support.aws_account import NAME, Account, manifest, quiet
from support.aws_inventory import THIS_RUN, destroy, site

OWNED = {f"kubernetes.io/cluster/{NAME}": "owned"}


def new_volume(account: Account, claim: str = "") -> str:
    tags = OWNED | ({"kubernetes.io/created-for/pvc/name": claim} if claim else {})
    return account.client("ec2").create_volume(AvailabilityZone=ZONE, Size=1, **tagged("volume", tags))["VolumeId"]


def volumes(account: Account) -> set[str]:
    return {volume["VolumeId"] for volume in account.client("ec2").describe_volumes()["Volumes"]}


def api_with(*policies: tuple[str, str]):
    """Patch in an API that has a PersistentVolume for each volume and reclaim policy."""
    listed = [
        {"metadata": {"name": "pv"}, "spec": {"csi": {"volumeHandle": key}, "persistentVolumeReclaimPolicy": policy}}
        for key, policy in policies
    ]
    kube = SimpleNamespace(items=lambda path: listed)
    return mock.patch.object(Admin, "clients", return_value=[kube])


def cut_off_at(title: str):
    carry_out = destroying.carry_out

    def until(step, *more):
        if step.title == title:
            raise KeyboardInterrupt
        return carry_out(step, *more)

    return mock.patch.object(destroying, "carry_out", until)


def test_with_no_api_a_claims_volume_stays_and_is_listed_until_its_deletion_is_asked_for(account: Account) -> None:
    account.build(manifest())
    orders = new_volume(account, "orders")
    settings = replace(account.settings, manifest_text=manifest(), confirm=NAME)
    lock = partial(Lock, runner=THIS_RUN)
    outcome = destroying.destroy_cluster(require_plan(settings), settings, check=False, say=quiet, open_lock=lock)
    assert outcome.kept == [claimed_volumes.KeptVolume(orders, "orders", "unknown")]
    assert volumes(account) == {orders}
    assert destroy(account, manifest()) == account.writes() == []
    assert destroy(account, manifest(), delete_volumes=True) == [f"delete volume {orders}"]
    assert volumes(account) == set()


def test_only_what_the_api_said_to_delete_goes_also_in_a_run_that_resumes_without_it(account: Account) -> None:
    account.build(manifest())
    scratch, retained, unknown, twice = (new_volume(account, claim) for claim in "abcd")
    by_hand = new_volume(account)
    policies = [(scratch, "Delete"), (retained, "Retain"), (twice, "Retain"), (twice, "Delete"), (by_hand, "Retain")]
    with api_with(*policies):
        listed = " ".join(destroy(account, manifest(), check=True, cloud_only=False))
        assert account.writes() == []
        assert scratch in listed and retained not in listed
        with cut_off_at("the records"), pytest.raises(KeyboardInterrupt):
            destroy(account, manifest(), cloud_only=False)
    for _ in range(2):
        destroy(account, manifest(), cloud_only=False, delete_state=True)
        assert volumes(account) == {retained, unknown, twice, by_hand}


def test_what_the_api_said_is_not_believed_once_the_cluster_has_lived_on(account: Account) -> None:
    account.build(manifest())
    volume = new_volume(account, "orders")
    with api_with((volume, "Delete")), cut_off_at("the records"), pytest.raises(KeyboardInterrupt):
        destroy(account, manifest(), cloud_only=False)
    site(account, manifest())
    destroy(account, manifest())
    assert volumes(account) == {volume}


def test_a_machine_that_is_shutting_down_is_no_sign_that_the_cluster_has_lived_on(tmp_path) -> None:
    store = FolderStore(tmp_path)
    store.put(layout.DESTROY, record_text({"machines": ["i-first"], "delete": {"vol-scratch": "pv"}}))
    live = SimpleNamespace(settings=Settings(cloud_only=True), cloud=SimpleNamespace(store=store))
    volume = Removal("volume", "vol-scratch", mock.Mock(), volume=Volume("vol-scratch", "scratch"))
    running = Removal(MACHINE, "i-successor", mock.Mock())
    shutting_down = replace(running, remove=None)
    assert claimed_volumes.ClaimedVolumes(live, [shutting_down, volume]).spare([volume]) == [volume]
    assert claimed_volumes.ClaimedVolumes(live, [running, volume]).spare([volume]) == []


def refusal(account: Account, text: str, **more) -> str:
    with pytest.raises(SlipwayError, match="nothing was changed") as refused:
        destroy(account, text, **more)
    assert account.writes() == []
    return str(refused.value)


def test_every_obstacle_is_named_at_once_before_the_first_write(account: Account) -> None:
    text = manifest(BALANCED)
    account.build(text)
    ec2 = account.client("ec2")
    elbv2 = account.client("elbv2")
    iam = account.client("iam")
    subnet = account.named("describe_subnets", f"a.{NAME}")
    in_vpc = {"VpcId": subnet["VpcId"]}

    (balancer,) = elbv2.describe_load_balancers()["LoadBalancers"]
    protection = [{"Key": "deletion_protection.enabled", "Value": "true"}]
    elbv2.modify_load_balancer_attributes(LoadBalancerArn=balancer["LoadBalancerArn"], Attributes=protection)
    worker = account.instance_id("nodes")
    ec2.modify_instance_attribute(InstanceId=worker, DisableApiTermination={"Value": True})
    place = {"ImageId": account.template("nodes")["ImageId"], "SubnetId": subnet["SubnetId"]}
    guest = ec2.run_instances(MinCount=1, MaxCount=1, **place)["Instances"][0]["InstanceId"]
    lent = new_volume(account)
    ec2.get_waiter("instance_running").wait(InstanceIds=[guest], WaiterConfig={"Delay": 1})
    ec2.attach_volume(VolumeId=lent, InstanceId=guest, Device="/dev/sdf")
    interface = ec2.create_network_interface(SubnetId=subnet["SubnetId"])["NetworkInterface"]["NetworkInterfaceId"]
    listener = {"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}
    account.client("elb").create_load_balancer(
        LoadBalancerName="shop", Listeners=[listener], Subnets=[subnet["SubnetId"]]
    )
    database = ec2.create_security_group(GroupName="database", Description="x", **in_vpc)["GroupId"]
    admit(account, database, account.named("describe_security_groups", f"nodes.{NAME}")["GroupId"])
    other = ec2.create_subnet(CidrBlock="10.0.200.0/24", AvailabilityZone=ZONE, **in_vpc)["Subnet"]["SubnetId"]
    ec2.associate_route_table(SubnetId=other, RouteTableId=account.named("describe_route_tables", NAME)["RouteTableId"])
    acl = ec2.create_network_acl(**in_vpc)["NetworkAcl"]["NetworkAclId"]
    iam.create_instance_profile(InstanceProfileName="borrower")
    iam.add_role_to_instance_profile(InstanceProfileName="borrower", RoleName=f"nodes.{NAME}")

    expected = [
        f"{balancer['LoadBalancerName']} has deletion protection",
        f"{worker} has termination protection",
        f"The instance {guest} is not the cluster's",
        f"{lent} is attached to {guest}",
        f"The interface {interface} ",
        "The load balancer shop is not the cluster's",
        f"A rule of database ({database}) names the security group nodes.{NAME}",
        f"The security group database ({database}) is not the cluster's",
        f"The subnet {other} is not the cluster's, and is in its VPC",
        f"The subnet {other} is not the cluster's, and uses its route table",
        f"The network ACL {acl}",
        "The instance profile borrower",
    ]
    for check in (True, False):
        message = refusal(account, text, check=check)
        assert [part for part in expected if part not in message] == []
        assert len(message.splitlines()) == 1 + len(expected), message


def test_of_workers_too_many_to_ask_a_protected_one_lives_on_with_all_but_workers(
    account: Account, monkeypatch
) -> None:
    monkeypatch.setattr(machines, "MOST_WORKERS_ASKED", 1)
    subnets = [{"name": name, "zone": f"eu-west-1{name}", "cidr": f"10.0.{n}.0/24"} for n, name in enumerate("ab")]
    text = manifest({"subnets": subnets}, near={}, far={"subnets": ["b"]})
    account.prepare(text)
    site(account, text)
    ec2 = account.client("ec2")
    worker, near, far = map(account.instance_id, ("nodes", "near", "far"))
    ec2.modify_instance_attribute(InstanceId=worker, DisableApiTermination={"Value": True})
    named = f"{worker} has termination protection"
    assert named in refusal(account, text, check=True)
    assert named in refusal(account, text, confirm="")
    scale_in = {"AutoScalingGroupName": f"nodes.{NAME}", "InstanceIds": [worker]}
    account.client("autoscaling").set_instance_protection(ProtectedFromScaleIn=True, **scale_in)
    assert named in refusal(account, text)
    account.client("autoscaling").set_instance_protection(ProtectedFromScaleIn=False, **scale_in)

    with pytest.raises(SlipwayError, match=f"(?s)EC2 has refused.*{named}"):
        destroy(account, text)
    assert set(account.writes()) == {"PutObject", "TerminateInstances", "DeleteObject"}
    assert (account.instance_id("nodes"), account.instance_id("near")) == (worker, near)
    assert account.instance_id("far") != far

    ec2.modify_instance_attribute(InstanceId=worker, DisableApiTermination={"Value": False})
    destroy(account, text)
    assert destroy(account, text) == []


def test_of_workers_too_many_to_ask_one_is_asked_if_its_template_has_not_been_read(
    account: Account, monkeypatch
) -> None:
    monkeypatch.setattr(machines, "MOST_WORKERS_ASKED", 0)
    account.prepare(manifest())
    site(account, manifest())
    ec2 = account.client("ec2")
    (worker,) = account.group("nodes")["Instances"]
    # Only the cluster's own templates are read.
    ec2.delete_tags(Resources=[worker["LaunchTemplate"]["LaunchTemplateId"]], Tags=[{"Key": key} for key in OWNED])
    ec2.modify_instance_attribute(InstanceId=worker["InstanceId"], DisableApiTermination={"Value": True})
    assert f"{worker['InstanceId']} has termination protection" in refusal(account, manifest())


def test_an_interface_that_comes_once_the_network_was_empty_holds_up_the_subnets(account: Account) -> None:
    account.prepare(manifest())
    ec2 = account.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16", **tagged("vpc", OWNED))["Vpc"]["VpcId"]
    place = {"VpcId": vpc, "CidrBlock": "10.0.0.0/24", "AvailabilityZone": ZONE}
    subnet = ec2.create_subnet(**place, **tagged("subnet", OWNED))["Subnet"]["SubnetId"]
    settings = replace(account.settings, manifest_text=manifest())
    plan = require_plan(settings)
    steps = {step.title: step for step in open_cluster(plan, settings, quiet).cloud.teardown(plan)}
    assert steps["the NAT gateways"].obstacles() == []
    late = ec2.create_network_interface(SubnetId=subnet, Description="late")["NetworkInterface"]["NetworkInterfaceId"]
    assert steps["the subnets"].obstacles() == [f"{late} (late) is still in the cluster's network"]


def test_what_changes_after_the_first_look_is_seen(account: Account) -> None:
    text = manifest()
    account.prepare(text)
    site(account, text)
    subnet = account.named("describe_subnets", f"a.{NAME}")["SubnetId"]
    nodes = account.named("describe_security_groups", f"nodes.{NAME}")["GroupId"]
    carry_out = destroying.carry_out

    def after_a_change(step, *more):
        if step.title == "the machines":
            act_as_kubernetes(account, NAME, "late", subnet, nodes)
            point(account, f"api.{NAME}", "198.51.100.7")
        return carry_out(step, *more)

    with mock.patch.object(destroying, "carry_out", after_a_change):
        destroy(account, text)
    assert list(account.records()) == [("api", "A")]
    assert destroy(account, text) == []


def test_in_a_shared_vpc_another_machine_in_one_of_its_security_groups_is_an_obstacle(account: Account) -> None:
    text = in_shared_vpc(NAME, 0)
    account.build(text)
    ec2 = account.client("ec2")
    group = account.named("describe_security_groups", f"masters.{NAME}")["GroupId"]
    launch = partial(ec2.run_instances, MinCount=1, MaxCount=1, ImageId=account.template("nodes")["ImageId"])
    neighbour = launch(SubnetId="subnet-inner")["Instances"][0]["InstanceId"]
    guest = launch(SubnetId="subnet-inner", SecurityGroupIds=[group])["Instances"][0]["InstanceId"]
    message = refusal(account, text)
    assert guest in message and neighbour not in message


def test_an_operator_who_may_not_ask_about_protection_can_still_destroy(account: Account) -> None:
    call = Aws.call

    def refusing(aws, service, operation, **parameters):
        if operation == "describe_instance_attribute":
            raise AwsError("refused", "UnauthorizedOperation")
        return call(aws, service, operation, **parameters)

    account.build(manifest())
    worker = account.instance_id("nodes")
    with mock.patch.object(Aws, "call", refusing):
        assert f"delete machine {worker}" in destroy(account, manifest())
