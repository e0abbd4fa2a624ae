"""The example of a cluster with no internet, and what the lab can tell of its traffic."""

import gzip
import re
from base64 import b64decode
from pathlib import Path

from support.lab import Lab, output_of
from support.planning import EXAMPLES, as_text, documents_of

MEMBER, WORKERS = "control-plane-b", "nodes"


def island(cluster=None, **groups) -> str:
    documents = documents_of(EXAMPLES / "no-internet.yaml")
    for document in documents:
        more = cluster if document["kind"] == "Cluster" else groups.get(document["metadata"]["name"])
        document["spec"].update(more or {})
    return as_text(documents)


def written(folder: Path, text: str) -> Path:
    (folder / "cluster.yaml").write_text(text)
    return folder / "cluster.yaml"


def remove_endpoints(ec2, *services: str) -> None:
    found = ec2.describe_vpc_endpoints()["VpcEndpoints"]
    ids = [one["VpcEndpointId"] for one in found if one["ServiceName"].rpartition(".")[2] in services]
    assert len(ids) == len(services)
    ec2.delete_vpc_endpoints(VpcEndpointIds=ids)


def sent_user_data(ec2) -> list[bytes]:
    names = [template["LaunchTemplateName"] for template in ec2.describe_launch_templates()["LaunchTemplates"]]
    versions = (ec2.describe_launch_template_versions(LaunchTemplateName=name) for name in names)
    return [b64decode(one["LaunchTemplateData"]["UserData"]) for v in versions for one in v["LaunchTemplateVersions"]]


def as_plain(user_data: bytes) -> str:
    return (gzip.decompress(user_data) if user_data.startswith(b"\x1f\x8b") else user_data).decode()


def names_asked_for(lab: Lab) -> set[str]:
    return set(re.findall(r"query\[\w+\] (\S+) from", lab.run("logs", "vpc-dns", "--lines=100000")))


def verdicts(report):
    return re.findall(r"^(passed|skipped|failed) +[\w -]+:", report, re.MULTILINE)


def assert_nothing_left_the_vpc(lab):
    assert lab.status()["no_route_packets"] == 0
    assert "sts.amazonaws.com" not in names_asked_for(lab)
    assert not [call for call in lab.control("GET", "calls") if call["host"].startswith("sts.amazonaws.com")]


def assert_secret(lab, password, *outputs):
    output_of(lab.playbook("plan", slipway_plan_file=lab.home / "work/plan.json"))
    public = [*outputs, (lab.home / "work/plan.json").read_text(), *map(as_plain, sent_user_data(lab.client("ec2")))]
    for host in lab.status()["hosts"]:
        public.append(lab.sh(host, "journalctl --output=cat; systemctl show '*.service'; cat /proc/*/cmdline || true"))
        search = f"grep -rlsF '{password}' /etc /opt/kops/conf /opt/kops/launcher /var/lib/slipway/*.json || true"
        assert lab.run("exec", host, "runuser", "-u", "nobody", "--", "sh", "-c", search) == ""
    assert not [text for text in public if password in text]
