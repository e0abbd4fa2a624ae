"""Machines beside those that the default lab's groups start."""

import json
from base64 import b64decode

from support.lab import eventually

CLUSTER, MEMBER = "demo.example.com", "control-plane-a"


def launch_from_template(lab, version, **differences):
    """A worker outside its group, so that Auto Scaling leaves it alone."""
    ec2 = lab.client("ec2")
    found = ec2.describe_launch_template_versions(LaunchTemplateName=f"nodes.{CLUSTER}", Versions=[version])
    data = found["LaunchTemplateVersions"][0]["LaunchTemplateData"]
    beside = ec2.describe_instances(InstanceIds=lab.instances(MEMBER))["Reservations"][0]["Instances"][0]
    settings = {
        **{key: data[key] for key in ("ImageId", "InstanceType", "KeyName", "IamInstanceProfile", "TagSpecifications")},
        "UserData": b64decode(data["UserData"]),
        "SecurityGroupIds": data["NetworkInterfaces"][0]["Groups"],
        "SubnetId": beside["SubnetId"],
        **differences,
    }
    given = {key: value for key, value in settings.items() if value}
    return ec2.run_instances(MinCount=1, MaxCount=1, **given)["Instances"][0]


def launch_outside_machine(lab, tmp_path):
    """Return an instance with no cloud identity, and an inventory in which it is rack-1."""
    machine = launch_from_template(lab, "$Latest", IamInstanceProfile=None, TagSpecifications=None, UserData=None)
    instance, address = machine["InstanceId"], machine["PrivateIpAddress"]
    eventually(lambda: lab.command("exec", instance, "test", "-e", "/run/cloud-init/result.json").returncode == 0, 90)
    (tmp_path / "known_hosts").write_text(f"{address} {lab.sh(instance, 'cat /etc/ssh/ssh_host_ed25519_key.pub')}\n")
    jump = f"ssh -F {lab.home}/work/{CLUSTER}/ssh_config -W %h:%p bastion.{CLUSTER}"
    host = {
        "ansible_host": address,
        "ansible_user": "ubuntu",
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_private_key_file": lab.settings["slipway_ssh_private_key_file"],
        "ansible_ssh_common_args": f"-o UserKnownHostsFile={tmp_path}/known_hosts -o ProxyCommand='{jump}'",
        "slipway_instance_group": "nodes",
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"slipway_machines": {"hosts": {"rack-1": host}}}))
    return instance, tmp_path / "hosts.json"
