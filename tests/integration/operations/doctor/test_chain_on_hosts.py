"""Each link of a join is broken in turn in one cluster on AWS, and the doctor's first finding names it."""

from base64 import b64encode

import pytest

from support.chain import FAULTS, Ward
from support.lab import EXAMPLES, REGION, eventually, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

WORKERS = "nodes.demo.example.com"


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chain")
    with running_lab(folder / "lab", EXAMPLES / "cluster.yaml") as lab:
        lab.site(slipway_timeout=900)
        ward = Ward(lab, folder / "doctor.json", "control-plane-a")
        assert ward.doctor() == []
        yield ward


def launch_while_the_process_is_suspended(ward):
    scaling = ward.lab.client("autoscaling")
    process = {"AutoScalingGroupName": WORKERS, "ScalingProcesses": ["Launch"]}
    ward.undo.callback(eventually, lambda: len(ward.lab.instances("nodes")) == 2, 90)
    ward.undo.callback(scaling.resume_processes, **process)
    scaling.suspend_processes(**process)
    ward.lab.client("ec2").terminate_instances(InstanceIds=[ward.worker])
    cause, shortfall = ward.doctor()
    assert cause["link"] == "launch" and "Launch suspended" in cause["message"]
    assert "nodes has 1 of 2 machines" in shortfall["message"]


def boot_with_user_data_that_fails(ward):
    ec2 = ward.lab.client("ec2")

    def add_version(source, **data):
        ec2.create_launch_template_version(LaunchTemplateName=WORKERS, SourceVersion=source, LaunchTemplateData=data)

    (good,) = ec2.describe_launch_template_versions(LaunchTemplateName=WORKERS, Versions=["$Latest"])[
        "LaunchTemplateVersions"
    ]
    add_version(str(good["VersionNumber"]), UserData=b64encode(b"#!/bin/sh\nexit 3\n").decode())
    old = ward.worker
    # Otherwise its CoreDNS pod would be a second finding for a while.
    ward.lab.kubectl("drain", old, "--ignore-daemonsets")
    ward.lab.kubectl("rollout", "status", "--namespace=kube-system", "deployment/coredns")
    worker = ward.lab.replace("nodes", old)
    add_version(str(good["VersionNumber"]), UserData=good["LaunchTemplateData"]["UserData"])
    ward.undo.callback(ward.lab.replace, "nodes", worker)
    eventually(lambda: "END SSH HOST KEY" in ec2.get_console_output(InstanceId=worker).get("Output", ""), 180)
    ward.assert_found("boot", worker, "cloud-init says: Failed to run module scripts")


def reach_without_the_rule_for_the_controller(ward):
    ec2 = ward.lab.client("ec2")
    (rule,) = (one for one in ec2.describe_security_group_rules()["SecurityGroupRules"] if one["FromPort"] == 3988)
    peer = {"GroupId": rule["ReferencedGroupInfo"]["GroupId"], "Description": rule["Description"]}
    permission = {"IpProtocol": "tcp", "FromPort": 3988, "ToPort": 3988, "UserIdGroupPairs": [peer]}
    ward.undo.callback(ec2.authorize_security_group_ingress, GroupId=rule["GroupId"], IpPermissions=[permission])
    ec2.revoke_security_group_ingress(GroupId=rule["GroupId"], SecurityGroupRuleIds=[rule["SecurityGroupRuleId"]])
    ward.lab.status()
    ward.start_afresh(ward.worker)
    ward.await_words(ward.worker, "timed out")
    ward.assert_found("reach", rule["GroupId"], "3988")


def identify_while_the_controller_cannot_ask_sts(ward):
    line = f"127.0.0.2 sts.{REGION}.amazonaws.com"
    restart = "systemctl restart kops-controller"
    ward.harm(ward.member, f"echo {line} >>/etc/hosts; {restart}", "sed -i '/^127.0.0.2 sts/d' /etc/hosts")
    ward.start_afresh(ward.worker)
    ward.await_words(ward.worker, "(503)")
    ward.assert_found("identify", "members-to-sts")
    ward.assert_found("identify", ward.worker, "Its console says", "(503)", slipway_probe_hosts=False)


ON_AWS = [
    launch_while_the_process_is_suspended,
    boot_with_user_data_that_fails,
    reach_without_the_rule_for_the_controller,
    identify_while_the_controller_cannot_ask_sts,
]


@pytest.mark.parametrize("fault", [*FAULTS, *ON_AWS], ids=lambda fault: fault.__name__)
def test_the_doctor_names_the_broken_link(ward, fault):
    with ward.healing():
        fault(ward)
