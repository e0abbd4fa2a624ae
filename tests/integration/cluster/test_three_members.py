"""Three control-plane members. The tests share one cluster and run in order."""

import json

import pytest

from support.lab import EXAMPLES, changed_counts, eventually, running_lab
from support.workload import assert_pods_reach_each_other

pytestmark = [pytest.mark.hosts, pytest.mark.long]

MEMBERS = [f"control-plane-{zone}" for zone in "abc"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab"), EXAMPLES / "three-members.yaml") as lab:
        lab.site()
        yield lab


def test_all_five_nodes_are_ready_and_run_pods(lab):
    assert lab.ready_nodes() == {instance for group in (*MEMBERS, "nodes") for instance in lab.instances(group)}
    assert len(lab.ready_nodes()) == 5
    assert_pods_reach_each_other(lab)


def test_the_api_answers_while_a_member_is_stopped(lab):
    group = {"AutoScalingGroupName": f"{MEMBERS[0]}.masters.demo.example.com"}
    (member,) = lab.instances(MEMBERS[0])
    lab.client("autoscaling").suspend_processes(**group)
    lab.client("ec2").stop_instances(InstanceIds=[member])

    def target_states():
        elb = lab.client("elbv2")
        (arn,) = (g["TargetGroupArn"] for g in elb.describe_target_groups()["TargetGroups"] if g["Port"] == 443)
        found = elb.describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"]
        return sorted(target["TargetHealth"]["State"] for target in found)

    eventually(lambda: target_states() == ["healthy", "healthy", "unhealthy"], 60)
    for number in range(10):
        lab.kubectl("create", "configmap", f"while-stopped-{number}")

    lab.client("ec2").start_instances(InstanceIds=[member])
    eventually(lambda: target_states() == ["healthy"] * 3, 120)
    lab.client("autoscaling").resume_processes(**group)
    own_copy = lab.sh(member, "kubectl --kubeconfig /var/lib/kubectl/kubeconfig get configmaps --output=name")
    assert own_copy.count("while-stopped-") == 10


def etcd_members(lab, member):
    """Return the id of the cluster that this member is in, and its members by name."""
    files = " ".join(
        f"--{k}=/srv/kubernetes/etcd-main/{v}"
        for k, v in (("cacert", "server-ca.crt"), ("cert", "server.crt"), ("key", "server.key"))
    )
    listing = json.loads(lab.sh(member, f"etcdctl --endpoints=https://127.0.0.1:4001 {files} member list -w json"))
    assert not any(one.get("isLearner") for one in listing["members"])
    return listing["header"]["cluster_id"], {one["name"]: one["ID"] for one in listing["members"]}


@pytest.mark.parametrize("loses_volumes", [False, True])
def test_a_terminated_member_rejoins_by_itself(lab, loses_volumes):
    group, name = (MEMBERS[2], "c") if loses_volumes else (MEMBERS[1], "b")
    (old,) = lab.instances(group)
    cluster_id, before = etcd_members(lab, old)
    if loses_volumes:
        lab.sh(old, "systemctl stop etcd-main etcd-events; rm -r /mnt/master-vol-*/*")
    new = lab.replace(group, old)
    lab.await_ready(new)
    same_cluster, after = etcd_members(lab, new)
    assert (same_cluster, sorted(after)) == (cluster_id, ["a", "b", "c"])
    assert (after[name] != before[name]) == loses_volumes
    assert "web" in lab.sh(new, "kubectl --kubeconfig /var/lib/kubectl/kubeconfig get deployments")


def test_a_bad_change_stops_at_the_first_member(lab):
    members = [instance for group in MEMBERS for instance in lab.instances(group)]
    failed = lab.playbook("site", slipway_set={"spec.kubeScheduler.tlsCertFile": "/nowhere"})
    assert failed.returncode != 0 and f"did not turn healthy on {members[0]}" in failed.stdout
    tried = ["going back" in lab.journal(member, "slipway-nodeup") for member in members]
    assert tried == [True, False, False]
    assert not any("/nowhere" in lab.sh(member, "cat /opt/kops/conf/nodeupconfig.yaml") for member in members)
    assert set(changed_counts(lab.site()).values()) == {0}, "a variable that has failed is not remembered"
