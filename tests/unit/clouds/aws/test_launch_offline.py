"""What the Plan alone tells of the Launch link, and how few rules an access list takes."""

import ipaddress
import random

import pytest

from support.aws_account import PRIVATE_SUBNETS, Json, manifest, plan_offline

BALANCER = {"loadBalancer": {"class": "Network", "type": "Public"}}


def launch_findings(text: str, **settings: object) -> list[tuple[str, str]]:
    findings = plan_offline(text, **settings)["findings"]
    return [(one["severity"], one["field"]) for one in findings if one["code"].startswith("path-")]


def subnets(*lengths: int) -> list[Json]:
    return [
        {"name": name, "zone": f"eu-west-1{name}", "type": "Public", "cidr": f"10.0.{index}.0/{length}"}
        for index, (name, length) in enumerate(zip("abc", lengths, strict=False))
    ]


def sized(least: int, most: int, *places: str, **more: object) -> Json:
    return {"minSize": least, "maxSize": most, "subnets": list(places or "a"), **more}


@pytest.mark.parametrize(
    ("cluster", "groups", "severity"),
    [
        # A /28 has 11 addresses, and the control-plane node takes one.
        ({"subnets": subnets(28)}, {"nodes": sized(9, 9)}, None),
        ({"subnets": subnets(28)}, {"nodes": sized(10, 10)}, "warning"),
        ({"subnets": subnets(28)}, {"nodes": sized(10, 10, rollingUpdate={"maxSurge": 0, "maxUnavailable": 1})}, None),
        ({"subnets": subnets(28)}, {"nodes": sized(11, 11)}, "error"),
        ({"subnets": subnets(28)}, {"nodes": sized(1, 50)}, "warning"),
        ({"subnets": subnets(28), "api": BALANCER}, {"nodes": sized(10, 10)}, "error"),
        ({"subnets": subnets(28, 24)}, {"nodes": sized(100, 100, "a", "b")}, None),
        ({"subnets": subnets(28, 24)}, {"nodes": sized(6, 6), "more": sized(6, 6)}, "error"),
        (
            {"subnets": subnets(28, 28, 28)},
            {"nodes": sized(17, 17, "a", "b"), "more": sized(17, 17, "b", "c")},
            "error",
        ),
        ({"subnets": subnets(28), "networking": {"amazonvpc": {}}}, {"nodes": sized(5, 5)}, "error"),
        ({"subnets": subnets(26), "networking": {"amazonvpc": {}}}, {"nodes": sized(5, 5)}, "warning"),
    ],
)
def test_addresses(cluster: Json, groups: Json, severity: str | None) -> None:
    assert launch_findings(manifest(cluster, **groups)) == ([(severity, "spec.subnets[0]")] if severity else [])


@pytest.mark.parametrize(("at_once", "fits"), [(1, True), (2, True), (3, False)])
def test_the_surges_of_groups_that_roll_together_add_up(at_once: int, fits: bool) -> None:
    small = dict.fromkeys(("nodes", "b", "c"), sized(2, 2, rollingUpdate={"maxSurge": 2}))
    found = launch_findings(manifest({"subnets": subnets(28)}, **small), parallel_groups=at_once)
    assert found == ([] if fits else [("warning", "spec.subnets[0]")])
    large = dict.fromkeys(small, sized(1, 150, rollingUpdate={"maxSurge": 20}))
    found = launch_findings(manifest(**large), parallel_groups=at_once)
    assert found == ([] if fits else [("warning", "spec.networking")])


def test_a_default_quota_only_warns_since_the_account_may_have_more() -> None:
    text = manifest({"kubernetesApiAccess": [f"198.51.100.{2 * number}/32" for number in range(70)]})
    group = "masters.fields.example.com"
    assert launch_findings(text) == [("warning", group)]
    assert launch_findings(text, quotas={"L-0EA8095F": 60}) == [("error", group)]
    assert launch_findings(text, quotas={"L-0EA8095F": 200, "L-TYPO": 1}) == [("warning", "slipway_quotas")]


@pytest.mark.parametrize(("size", "severities"), [(400, []), (600, ["warning"]), (1200, ["error"])])
def test_kubenet_needs_a_route_for_each_node(size: int, severities: list[str]) -> None:
    assert launch_findings(manifest(nodes=sized(1, size))) == [(one, "spec.networking") for one in severities]


def test_a_key_in_another_region() -> None:
    text = manifest(nodes={"rootVolumeEncryptionKey": "arn:aws:kms:us-east-1:123456789012:key/1234abcd"})
    assert launch_findings(text) == [("error", "spec.rootVolumeEncryptionKey")]


@pytest.mark.parametrize("seed", range(5))
def test_merged_ranges_admit_exactly_what_the_list_does(seed: int) -> None:
    chance = random.Random(seed)
    drawn = (f"198.51.100.{chance.randrange(256)}/{chance.randint(28, 32)}" for _ in range(40))
    ranges = [ipaddress.ip_network(text, strict=False) for text in drawn]
    cluster = {"subnets": PRIVATE_SUBNETS, "api": BALANCER, "kubernetesApiAccess": list(map(str, ranges))}
    firewall = plan_offline(manifest(cluster))["firewall"]
    rules = [rule for rule in firewall if (rule["group"], rule["direction"]) == ("api_load_balancer", "ingress")]
    admitted = [ipaddress.ip_network(rule["peer"]) for rule in rules if rule["protocol"] == "tcp"]
    assert sorted(admitted) == list(ipaddress.collapse_addresses(ranges))
    from_ranges = [rule for rule in rules if "/" in rule["peer"]]
    (path_mtu,) = (ipaddress.ip_network(rule["peer"]) for rule in from_ranges if rule["protocol"] == "icmp")
    assert all(network.subnet_of(path_mtu) for network in ranges)


def test_ports_that_touch_share_a_rule() -> None:
    office = ["198.51.100.0/24"]
    cluster = {"sshAccess": office, "nodePortAccess": office, "kubeAPIServer": {"serviceNodePortRange": "23-32767"}}
    rules = [rule for rule in plan_offline(manifest(cluster))["firewall"] if rule["peer"] == office[0]]
    ports = [(rule["group"], rule["from_port"], rule["to_port"]) for rule in rules if rule["protocol"] == "tcp"]
    assert sorted(ports) == [("control_plane", 22, 22), ("control_plane", 443, 443), ("node", 22, 32767)]


@pytest.mark.parametrize(
    ("image", "machine_type", "fits"),
    [
        ("ubuntu/ubuntu-noble-24.04-arm64-server", "t3.medium", False),
        ("amazon/al2023-ami-2023.8-kernel-6.12-x86_64", "m7g.large", False),
        ("rocky/Rocky-9-EC2-Base-9.6.aarch64", "m7g.large", True),
        ("built-on-amd64-for-arm64", "m7g.large", True),
        ("ami-0123456789abcdef0", "m7g.large", True),
    ],
)
def test_an_image_whose_name_has_another_architecture(image: str, machine_type: str, fits: bool) -> None:
    findings = launch_findings(manifest(nodes={"image": image, "machineType": machine_type}))
    assert findings == ([] if fits else [("error", "spec.image")])
