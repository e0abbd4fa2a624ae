"""What the tests on hosts share."""

import json

import yaml

from support.lab import EXAMPLES, eventually, output_of

NAME = "demo.example.com"
MEMBERS = [f"control-plane-{zone}" for zone in "abc"]
ETCDCTL = (
    "etcdctl --endpoints=https://127.0.0.1:{port} --write-out=json --cacert=/srv/kubernetes/etcd-{name}/server-ca.crt "
    "--cert=/srv/kubernetes/etcd-{name}/server.crt --key=/srv/kubernetes/etcd-{name}/server.key"
)


def manifest_with(members, path, **spec):
    """examples/three-members.yaml, with its first members and one worker."""
    cluster, *groups = yaml.safe_load_all((EXAMPLES / "three-members.yaml").read_text())
    cluster["spec"].update(spec)
    for etcd in cluster["spec"]["etcdClusters"]:
        etcd["etcdMembers"] = etcd["etcdMembers"][:members]
        etcd["manager"] = {"backupInterval": "1m"}
    for group in groups:
        group["spec"].update(minSize=1, maxSize=1)
    path.write_text(
        yaml.safe_dump_all([cluster, *(g for g in groups if g["metadata"]["name"] not in MEMBERS[members:])])
    )
    return path


def etcdctl(lab, instance, arguments, name="main"):
    port = {"main": 4001, "events": 4002}[name]
    return json.loads(lab.sh(instance, f"{ETCDCTL.format(name=name, port=port)} {arguments}"))


def objects(lab):
    """Each object that a user or the cluster has made, with its identity and its data."""
    kinds = "namespaces,configmaps,secrets,serviceaccounts,services,deployments,clusterroles,clusterrolebindings"
    return {
        (one["kind"], one["metadata"].get("namespace"), one["metadata"]["name"]): (
            one["metadata"]["uid"],
            one.get("data"),
        )
        for one in json.loads(lab.kubectl("get", kinds, "--all-namespaces", "--output=json"))["items"]
    }


def restore(lab, **variables):
    done = lab.playbook("etcd_restore", slipway_confirm=NAME, slipway_timeout=600, **variables)
    return output_of(done) + done.stderr


def lose_members_and_volumes(lab):
    ec2, scaling = lab.client("ec2"), lab.client("autoscaling")
    for group in scaling.describe_auto_scaling_groups()["AutoScalingGroups"]:
        if ".masters." in group["AutoScalingGroupName"]:
            scaling.delete_auto_scaling_group(AutoScalingGroupName=group["AutoScalingGroupName"], ForceDelete=True)

    def volumes():
        return ec2.describe_volumes(Filters=[{"Name": "tag:Name", "Values": ["*.etcd-*"]}])["Volumes"]

    eventually(lambda: {volume["State"] for volume in volumes()} == {"available"}, 120)
    for volume in volumes():
        ec2.delete_volume(VolumeId=volume["VolumeId"])
    eventually(lambda: not volumes() and not any(map(lab.instances, MEMBERS)), 60)
