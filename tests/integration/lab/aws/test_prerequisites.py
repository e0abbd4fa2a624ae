from pathlib import Path
from typing import Any

import pytest
import yaml
from cryptography import x509
from slipway_lab.cloud.testing import RunningCloud

from integration.lab.aws.support import TRUST, Json
from support.lab import REPOSITORY

EXAMPLE = REPOSITORY / "examples" / "cluster.yaml"
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB test"


def prepare(cloud: RunningCloud, folder: Path, spec: Json, *groups: Json, name: str = "a.example.com") -> None:
    """Prepare twice, from a folder with a file for each document, so that every test also shows idempotence."""
    cluster = {"kind": "Cluster", "metadata": {"name": name}, "spec": {"subnets": [{"zone": "us-test-1a"}]} | spec}
    for number, document in enumerate([cluster, *({"kind": "InstanceGroup", "spec": each} for each in groups)]):
        (folder / f"{number}.yaml").write_text(yaml.safe_dump(document))
    for _ in range(2):
        cloud.prepare(folder, PUBLIC_KEY)


def zones(cloud: RunningCloud) -> list[Json]:
    return cloud.client("route53").list_hosted_zones()["HostedZones"]


def way_out(ec2: Any, subnet: str) -> list[str]:
    (table,) = ec2.describe_route_tables(Filters=[{"Name": "association.subnet-id", "Values": [subnet]}])["RouteTables"]
    targets = (
        route.get("NatGatewayId") or route.get("TransitGatewayId") or route.get("InstanceId") or route["GatewayId"]
        for route in table["Routes"]
    )
    return [target for target in targets if target != "local"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_example(cloud: RunningCloud, tmp_path: Path, encoding: str) -> None:
    (tmp_path / "cluster.yaml").write_text(EXAMPLE.read_text(), encoding)
    cloud.prepare(tmp_path / "cluster.yaml")
    assert cloud.control("GET", "ready") == {
        "region": "eu-west-1",
        "account": "123456789012",
        "cluster": "demo.example.com",
    }
    assert [each["Name"] for each in zones(cloud)] == ["example.com."]
    assert len(cloud.client("s3").list_buckets()["Buckets"]) == 1
    (image,) = cloud.client("ec2").describe_images(Owners=["099720109477"])["Images"]
    assert (image["Architecture"], image["RootDeviceName"]) == ("x86_64", "/dev/sda1")


@pytest.mark.parametrize("text", ["{{ template }", "[]", "{kind: Cluster, spec: {subnets: 3}}"])
def test_a_broken_manifest_creates_nothing(cloud: RunningCloud, tmp_path: Path, text: str) -> None:
    (tmp_path / "cluster.yaml").write_text(text)
    cloud.prepare(tmp_path / "cluster.yaml")
    assert (cloud.control("GET", "ready")["cluster"], zones(cloud)) == (None, [])


def test_a_private_zone_by_id(cloud: RunningCloud, tmp_path: Path) -> None:
    prepare(cloud, tmp_path, {"dnsZone": "Z123", "topology": {"dns": {"type": "Private"}}})
    assert [(each["Id"], each["Config"]["PrivateZone"]) for each in zones(cloud)] == [("/hostedzone/Z123", True)]


@pytest.mark.parametrize(("name", "kind"), [("a.k8s.local", "Public"), ("a.example.com", "None")])
def test_no_zone_without_dns(cloud: RunningCloud, tmp_path: Path, name: str, kind: str) -> None:
    prepare(cloud, tmp_path, {"topology": {"dns": {"type": kind}}}, name=name)
    assert (cloud.region, zones(cloud)) == ("us-test-1", [])


def test_images(cloud: RunningCloud, tmp_path: Path) -> None:
    images = ("debian/debian-12-arm64", "bare", "ami-1234", "ssm:/aws/service/canonical/ubuntu/amd64/ami-id")
    prepare(cloud, tmp_path, {}, *({"image": image} for image in images))
    made = {each["ImageId"]: each for each in cloud.client("ec2").describe_images()["Images"]}
    published = cloud.client("ssm").get_parameter(Name=images[3].removeprefix("ssm:"))["Parameter"]["Value"]
    assert len(made) == 4
    assert {"ami-1234", published} < made.keys()
    assert [each["OwnerId"] for each in made.values() if each["Architecture"] == "arm64"] == ["136693071363"]


def test_certificate_key_profile_and_policies(cloud: RunningCloud, tmp_path: Path) -> None:
    arn, policy = "arn:aws-test:acm:us-test-1:000000000000:certificate/1", "arn:aws-test:iam::1:policy/shared"
    spec = {
        "api": {"loadBalancer": {"sslCertificate": arn}},
        "sshKeyName": "mine",
        "iam": {"permissionsBoundary": policy},
    }
    prepare(cloud, tmp_path, spec, {"iam": {"profile": "arn:aws:iam::1:instance-profile/custom"}})
    assert cloud.client("acm").describe_certificate(CertificateArn=arn)["Certificate"]["Status"] == "ISSUED"
    served = x509.load_pem_x509_certificate(cloud.control("GET", f"certificates?arn={arn}")["certificate"].encode())
    assert (
        x509.DNSName("api.a.example.com")
        in served.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    )
    assert cloud.control("GET", "key-pairs/mine") == {"public_key": PUBLIC_KEY}
    iam = cloud.client("iam")
    assert iam.get_instance_profile(InstanceProfileName="custom")["InstanceProfile"]["Roles"][0]["RoleName"] == "custom"
    iam.create_role(RoleName="nodes", AssumeRolePolicyDocument=TRUST, PermissionsBoundary=policy)
    iam.attach_role_policy(RoleName="nodes", PolicyArn=policy)
    assert iam.get_role(RoleName="nodes")["Role"]["PermissionsBoundary"]["PermissionsBoundaryArn"] == policy


def test_a_shared_network(cloud: RunningCloud, tmp_path: Path) -> None:
    egress = {"subnet-nat": "nat-a1", "subnet-tgw": "tgw-b2", "subnet-box": "i-c3", "subnet-shut": "External"}
    subnets = [{"id": key, "egress": value, "type": "Private", "zone": "us-test-1a"} for key, value in egress.items()]
    subnets.append({"id": "subnet-open", "type": "Utility", "zone": "us-test-1d", "cidr": "172.20.4.0/22"})
    targets = "arn:aws:elasticloadbalancing:us-test-1:0:targetgroup/theirs/1"
    balancers = [{"loadBalancerName": "theirs"}, {"targetGroupArn": targets}]
    group = {"additionalSecurityGroups": ["sg-theirs"], "externalLoadBalancers": balancers}
    prepare(cloud, tmp_path, {"networkID": "vpc-theirs", "subnets": subnets, "sshAccess": ["pl-office"]}, group)

    ec2 = cloud.client("ec2")
    assert [way_out(ec2, subnet) for subnet in ("subnet-nat", "subnet-tgw", "subnet-box")] == [
        ["nat-a1"],
        ["tgw-b2"],
        ["i-c3"],
    ]
    assert [way_out(ec2, subnet)[0].partition("-")[0] for subnet in ("subnet-open", "subnet-shut")] == ["igw", "vpce"]
    endpoints = ec2.describe_vpc_endpoints()["VpcEndpoints"]
    assert [(each["ServiceName"].rpartition(".")[2], each["State"]) for each in endpoints] == [
        (service, "available") for service in ("s3", "sts", "ec2")
    ]
    assert ec2.describe_security_groups(GroupIds=["sg-theirs"])["SecurityGroups"][0]["VpcId"] == "vpc-theirs"
    assert ec2.get_managed_prefix_list_entries(PrefixListId="pl-office")["Entries"]
    assert cloud.client("elb").describe_load_balancers()["LoadBalancerDescriptions"][0]["VPCId"] == "vpc-theirs"
    assert (
        cloud.client("elbv2").describe_target_groups(Names=["theirs"])["TargetGroups"][0]["TargetGroupArn"] == targets
    )
    ec2.create_tags(Resources=["subnet-open"], Tags=[{"Key": "shared", "Value": "yes"}])
    assert ec2.describe_subnets(SubnetIds=["subnet-open"])["Subnets"][0]["Tags"] == [{"Key": "shared", "Value": "yes"}]
