"""What the cloud's fields are refused or warned of, with no cloud call."""

import pytest

from support.aws_account import Json, manifest, plan_offline

A = {"name": "a", "zone": "eu-west-1a", "cidr": "10.0.16.0/20"}
B = {"name": "b", "zone": "eu-west-1b", "cidr": "10.0.32.0/20"}
PROFILE = {"iam": {"profile": "arn:aws:iam::111122223333:instance-profile/one"}}
ACCOUNT = {"name": "app", "namespace": "default", "aws": {"policyARNs": ["arn:aws:iam::aws:policy/ReadOnlyAccess"]}}


def mixed(**policy: object) -> Json:
    return {"mixedInstancesPolicy": policy}


def findings_of(text: str) -> list[tuple[str, str]]:
    findings = plan_offline(text)["findings"]
    return [(finding["severity"], finding["field"].removeprefix("spec.")) for finding in findings]


@pytest.mark.parametrize(
    ("nodes", "severity", "field"),
    [
        ({"instanceInterruptionBehavior": "hibernate"}, "error", "instanceInterruptionBehavior"),
        ({"instanceMetadata": {"httpPutResponseHopLimit": 65}}, "error", "instanceMetadata.httpPutResponseHopLimit"),
        ({"machineType": "t3.medium,t3.large"}, "warning", "machineType"),
        ({"manager": "Karpenter"}, "error", "manager"),
        ({"maxInstanceLifetime": "1h"}, "error", "maxInstanceLifetime"),
        ({"maxInstanceLifetime": "2 days"}, "error", "maxInstanceLifetime"),
        ({"maxPrice": "cheap"}, "error", "maxPrice"),
        ({"maxPrice": "0.1", "warmPool": {}}, "error", "warmPool"),
        ({"nodeLabels": {f"label-{n}": "x" for n in range(45)}}, "error", "cloudLabels"),
        ({"role": "APIServer"}, "warning", "role"),
        ({"rootVolumeIops": 5000, "rootVolumeType": "gp2"}, "warning", "rootVolumeIops"),
        ({"rootVolumeThroughput": 1000}, "error", "rootVolumeThroughput"),
        ({"rootVolumeType": "st1"}, "error", "rootVolumeType"),
        ({"securityGroupOverride": "workers"}, "error", "securityGroupOverride"),
        ({"suspendProcesses": ["Sleep"]}, "error", "suspendProcesses"),
        ({"tenancy": "host"}, "error", "tenancy"),
        ({"volumes": [{"device": "/dev/xvdd"}]}, "error", "volumes[0].size"),
        ({"volumes": [{"device": "/dev/xvdd", "size": 9}] * 2}, "error", "volumes[1].device"),
        ({"warmPool": {"minSize": 3, "maxSize": 2}}, "error", "warmPool.maxSize"),
        ({"zones": ["eu-west-1b"]}, "warning", "zones"),
        (mixed(instances=["m7g.large"]), "error", "mixedInstancesPolicy.instances"),
        (mixed(onDemandAboveBase=101), "error", "mixedInstancesPolicy.onDemandAboveBase"),
        (mixed(instances=["m5.large"], instanceRequirements={}), "error", "mixedInstancesPolicy.instanceRequirements"),
        (
            mixed(instanceRequirements={"memory": {"max": 16}}),
            "error",
            "mixedInstancesPolicy.instanceRequirements.memory.max",
        ),
    ],
)
def test_a_workers_field(nodes: Json, severity: str, field: str) -> None:
    assert findings_of(manifest(nodes=nodes)) == [(severity, field)]


@pytest.mark.parametrize(
    ("member", "severity", "field"),
    [
        ({"warmPool": {"minSize": 1}}, "error", "warmPool"),
        ({"capacityRebalance": True}, "warning", "capacityRebalance"),
        (mixed(instances=["t3.large"]), "warning", "mixedInstancesPolicy"),
        ({"volumes": [{"device": "/dev/xvdu", "size": 9}]}, "error", "volumes"),
    ],
)
def test_a_control_plane_groups_field(member: Json, severity: str, field: str) -> None:
    assert findings_of(manifest(member=member)) == [(severity, field)]


@pytest.mark.parametrize(
    ("cluster", "field"),
    [
        ({"subnets": [A | {"ipv6CIDR": "/64#100"}]}, "subnets[0].ipv6CIDR"),
        ({"subnets": [A | {"ipv6CIDR": "/63#1"}]}, "subnets[0].ipv6CIDR"),
        ({"subnets": [A | {"ipv6CIDR": "10.0.0.0/24"}]}, "subnets[0].ipv6CIDR"),
        ({"subnets": [A | {"ipv6CIDR": "/60#0"}, B | {"ipv6CIDR": "/64#f"}]}, "subnets[1].ipv6CIDR"),
        ({"subnets": [A, B | {"type": "DualStack", "egress": "tgw-1"}]}, "subnets[1].ipv6CIDR"),
        ({"subnets": [A | {"ipv6CIDR": "/64#1"}], "nonMasqueradeCIDR": "::/0"}, "networking"),
        ({"serviceClusterIPRange": "100.64.0.1/32"}, "serviceClusterIPRange"),
        ({"serviceClusterIPRange": "fd00::/108"}, "serviceClusterIPRange"),
        ({"additionalNetworkCIDRs": ["10.0.128.0/17"]}, "networkCIDR"),
        ({"iam": {"serviceAccountExternalPermissions": [ACCOUNT]}}, "serviceAccountIssuerDiscovery.discoveryStore"),
        ({"networking": {"weave": {}}}, "networking.weave"),
        (
            {"api": {"loadBalancer": {"subnets": [{"name": "a", "privateIPv4Address": "10.0.16.9"}]}}},
            "api.loadBalancer.subnets[0].privateIPv4Address",
        ),
    ],
)
def test_a_clusters_field(cluster: Json, field: str) -> None:
    assert findings_of(manifest(cluster)) == [("error", field)]


def test_one_profile_cannot_serve_two_roles() -> None:
    assert findings_of(manifest(member=PROFILE, nodes=PROFILE)) == [("error", "iam.profile")]


def test_a_karpenter_group_is_left_out_of_the_plan() -> None:
    plan = plan_offline(manifest(nodes={"manager": "Karpenter"}), ignore_fields=("spec.manager",))
    assert [group["name"] for group in plan["instance_groups"]] == ["member"]
    assert [finding["severity"] for finding in plan["findings"]] == ["warning"]
