"""Applies manifests to the lab's cloud API in this process, and reads back what they built."""

import copy
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.proving import prove_offline
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply.apply import Outcome, apply_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import compile_plan, require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.report.plan_file import plan_document
from slipway_lab.cloud.testing import RunningCloud

Json = dict[str, Any]

NAME = "fields.example.com"
IMAGE = "ubuntu/ubuntu-noble-24.04-amd64-server"
PRIVATE_SUBNETS = [
    {"name": "a", "zone": "eu-west-1a", "type": "Private", "cidr": "10.0.16.0/20"},
    {"name": "utility-a", "zone": "eu-west-1a", "type": "Utility", "cidr": "10.0.0.0/24"},
]
_CLUSTER = {
    "cloudProvider": "aws",
    "configBase": f"s3://fields-state/{NAME}",
    "kubernetesVersion": "1.34.3",
    "authorization": {"rbac": {}},
    "kubernetesApiAccess": ["198.51.100.0/24"],
    "networkCIDR": "10.0.0.0/16",
    "subnets": [{"name": "a", "zone": "eu-west-1a", "type": "Public", "cidr": "10.0.16.0/20"}],
    "etcdClusters": [{"name": "main", "etcdMembers": [{"name": "a", "instanceGroup": "member"}]}],
}
_GROUP = {"role": "Node", "image": IMAGE, "machineType": "t3.medium", "minSize": 1, "maxSize": 1, "subnets": ["a"]}


def manifest(cluster: Json | None = None, **groups: Json) -> str:
    """A small cluster with the groups member and nodes. The arguments are laid over it; None removes a field."""

    def document(kind: str, name: str, spec: Json) -> Json:
        given = {key: copy.deepcopy(value) for key, value in spec.items() if value is not None}
        return {"apiVersion": "kops.k8s.io/v1alpha2", "kind": kind, "metadata": {"name": name}, "spec": given}

    specs = {"nodes": {}, **groups, "member": {"role": "ControlPlane", **groups.get("member", {})}}
    documents = [document("InstanceGroup", name, _GROUP | spec) for name, spec in specs.items()]
    return yaml.safe_dump_all([document("Cluster", NAME, _CLUSTER | (cluster or {})), *documents])


_CERTIFICATE = "arn:aws:acm:eu-west-1:123456789012:certificate/0a1b2c3d"
_THREE_MEMBERS = [{"name": name, "instanceGroup": name} for name in ("member", "second", "third")]
_SSH = {"sshAccess": ["198.51.100.0/24"]}
# Manifests, each with its settings, that between them send every kind of rule, listener, route and record.
VARIED: dict[str, tuple[str, Json]] = {
    "private": (
        manifest(
            {
                **_SSH,
                "subnets": PRIVATE_SUBNETS,
                "api": {"loadBalancer": {"class": "Network", "type": "Public", "useForInternalApi": True}},
                "topology": {"bastion": {"loadBalancer": {"type": "Public"}}},
            },
            servers={"role": "APIServer"},
            bastions={"role": "Bastion"},
        ),
        {"bootstrap_route": "load_balancer"},
    ),
    "classic": (
        manifest(
            {
                "api": {"loadBalancer": {"class": "Classic", "type": "Public", "sslCertificate": _CERTIFICATE}},
                "etcdClusters": [{"name": "main", "etcdMembers": _THREE_MEMBERS}],
            },
            second={"role": "ControlPlane"},
            third={"role": "ControlPlane"},
        ),
        {},
    ),
    "dual-stack": (
        manifest(
            {
                **_SSH,
                "subnets": [{**_CLUSTER["subnets"][0], "ipv6CIDR": "/64#1"}],
                "kubernetesApiAccess": ["198.51.100.0/24", "2001:db8::/32"],
                "networking": {"calico": {}},
            }
        ),
        {},
    ),
    "endpoints": (
        manifest(
            {
                "subnets": [{**PRIVATE_SUBNETS[0], "egress": "External"}],
                "topology": {"dns": {"type": "Private"}},
                "api": {"loadBalancer": {"class": "Network", "type": "Internal"}},
                "kubernetesApiAccess": ["10.0.0.0/8"],
            }
        ),
        {"vpc_endpoints": True},
    ),
}


def plan_offline(text: str, **settings: Any) -> Json:
    findings, given = Findings(), Settings(manifest_text=text, cloud_controller=False, **settings)
    if plan := compile_plan(given, findings):
        prove_offline(plan, given, findings)
    return json.loads(json.dumps(plan_document(plan, findings)))


def quiet(message: str) -> None:
    pass


@dataclass
class Account:
    cloud: RunningCloud
    settings: Settings
    folder: Path

    def prepare(self, text: str) -> None:
        path = self.folder / "cluster.yaml"
        path.write_text(text)
        self.cloud.prepare(path)

    def apply(self, text: str, *, check: bool = False, findings: Findings | None = None, **more: Any) -> Outcome:
        settings, findings = replace(self.settings, manifest_text=text, **more), findings or Findings()
        self.cloud.clear_calls()
        return apply_plan(require_plan(settings, findings), settings, findings, check=check, say=quiet)

    def converge(self, text: str, **more: Any) -> Outcome:
        """Apply, and assert what holds for every manifest: check mode is exact, and a second run writes nothing."""
        foreseen = self.apply(text, check=True, **more)
        assert self.writes() == []
        outcome = self.apply(text, **more)
        assert [call for call in self.cloud.calls() if call["status"] == 500] == []
        assert list(map(str, outcome.changes)) == list(map(str, foreseen.changes))
        assert self.apply(text, **more).changes == []
        assert self.writes() == []
        return outcome

    def build(self, text: str) -> Outcome:
        self.prepare(text)
        return self.converge(text)

    def refusals(self, text: str) -> list[tuple[str, str]]:
        """Return the field and code of each error, having seen that nothing was written."""
        findings = Findings()
        try:
            self.apply(text, findings=findings)
        except SlipwayError:
            assert self.writes() == []
        return sorted((finding.field, finding.code) for finding in findings.errors)

    def writes(self) -> list[str]:
        return [call["action"] for call in self.cloud.calls() if call["write"]]

    def client(self, service: str) -> Any:
        return self.cloud.client(service)

    def named(self, operation: str, name: str) -> Json:
        answer = getattr(self.client("ec2"), operation)(Filters=[{"Name": "tag:Name", "Values": [name]}])
        (found,) = next(value for value in answer.values() if isinstance(value, list))
        return found

    def group(self, name: str) -> Json:
        answer = self.client("autoscaling").describe_auto_scaling_groups(AutoScalingGroupNames=[f"{name}.{NAME}"])
        return answer["AutoScalingGroups"][0]

    def instance_id(self, group: str) -> str:
        return self.group(group)["Instances"][0]["InstanceId"]

    def template(self, name: str) -> Json:
        latest = {"LaunchTemplateName": f"{name}.{NAME}", "Versions": ["$Latest"]}
        versions = self.client("ec2").describe_launch_template_versions(**latest)["LaunchTemplateVersions"]
        return versions[0]["LaunchTemplateData"]

    def routes(self, table: str) -> dict[str, str]:
        """Return the kind of target of each route that leaves the VPC."""
        keys = ("GatewayId", "NatGatewayId", "EgressOnlyInternetGatewayId", "TransitGatewayId")
        return {
            route.get("DestinationCidrBlock") or route["DestinationIpv6CidrBlock"]: route[key].partition("-")[0]
            for route in self.named("describe_route_tables", table)["Routes"]
            for key in keys
            if route.get(key, "local") != "local"
        }

    def ingress(self, group_id: str) -> set[tuple[str, int, str]]:
        """Return each rule's protocol, first port and peer."""
        selection = [{"Name": "group-id", "Values": [group_id]}]
        rules = self.client("ec2").describe_security_group_rules(Filters=selection)["SecurityGroupRules"]
        return {(rule["IpProtocol"], rule["FromPort"], _peer(rule)) for rule in rules if not rule["IsEgress"]}

    def records(self) -> dict[tuple[str, str], Json]:
        (zone,) = self.client("route53").list_hosted_zones()["HostedZones"]
        found = self.client("route53").list_resource_record_sets(HostedZoneId=zone["Id"])["ResourceRecordSets"]
        return {(one["Name"].removesuffix(f".{NAME}."), one["Type"]): one for one in found if one["Type"][0] == "A"}

    def stored(self, path: str, bucket: str = "fields-state") -> bytes:
        return self.client("s3").get_object(Bucket=bucket, Key=f"{NAME}/{path}")["Body"].read()


def _peer(rule: Json) -> str:
    group = rule.get("ReferencedGroupInfo", {}).get("GroupId")
    return group or rule.get("CidrIpv4") or rule.get("CidrIpv6") or rule["PrefixListId"]
