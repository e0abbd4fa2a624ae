"""Signatures, role policies, and the limits of IAM and S3."""

import http.client
from datetime import UTC, datetime, timedelta
from typing import Any
from unittest import mock
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest
from botocore.auth import S3SigV4Auth, SigV4Auth, SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from slipway_lab.cloud.testing import RunningCloud

from integration.lab.aws.support import TRUST, Json, Network, policy, refused, tagged

STS = "https://sts.eu-west-1.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15"
BUCKET = {"Bucket": "state.example"}


def host_with(net: Network, *statements: Json, **settings: Any) -> str:
    return net.new_instance(IamInstanceProfile=net.new_profile("nodes", *statements), **settings)


def keys_of(cloud: RunningCloud, instance: str, **changes: str) -> Credentials:
    keys = cloud.instance_credentials(instance) | changes
    return Credentials(keys["AccessKeyId"], keys["SecretAccessKey"], keys["Token"])


def send(cloud: RunningCloud, request: AWSRequest) -> tuple[int, str]:
    """Deliver to the test's own server under AWS's host name, as a lab host's request arrives."""
    url, connection = urlsplit(request.url), http.client.HTTPConnection(urlsplit(cloud.url).netloc)
    headers = dict(request.headers) | {"Host": url.netloc}
    connection.request(request.method, f"{url.path}?{url.query}", request.body, headers)
    with connection.getresponse() as response:
        answer = response.status, response.read().decode()
    connection.close()
    return answer


@pytest.fixture
def s3(cloud: RunningCloud) -> Any:
    client = cloud.client("s3")
    client.create_bucket(**BUCKET, CreateBucketConfiguration={"LocationConstraint": cloud.region})
    return client


@pytest.mark.parametrize("signer", [SigV4Auth, SigV4QueryAuth])
def test_sts_names_only_the_true_signer(net: Network, signer: type) -> None:
    instance = host_with(net)

    def signed(region: str = "eu-west-1", **changes: str) -> AWSRequest:
        request = AWSRequest("GET", STS, {"X-Kops-Request-Sha": "hash"})
        signer(keys_of(net.cloud, instance, **changes), "sts", region).add_auth(request)
        return request

    status, body = send(net.cloud, signed())
    assert (status, f"assumed-role/nodes/{instance}</Arn>" in body) == (200, True)
    assert net.cloud.calls()[-1].items() >= {"caller": instance, "host": "sts.eu-west-1.amazonaws.com"}.items()

    tampered = signed()
    tampered.headers.replace_header("X-Kops-Request-Sha", "other")
    long_ago = datetime.now(UTC).replace(tzinfo=None) - timedelta(minutes=16)
    with mock.patch("botocore.auth.get_current_datetime", return_value=long_ago):
        old = signed()
    for request, code in (
        (tampered, "SignatureDoesNotMatch"),
        (old, "Signature expired"),
        (signed("us-east-1"), "SignatureDoesNotMatch"),
        (signed(SecretAccessKey="wrong"), "SignatureDoesNotMatch"),
        (signed(Token="wrong"), "InvalidClientTokenId"),
        (signed(AccessKeyId="UNKNOWN"), "InvalidClientTokenId"),
    ):
        status, body = send(net.cloud, request)
        assert (status, code in body) == (403, True)


def test_an_instance_without_a_profile_has_no_credentials(net: Network) -> None:
    with pytest.raises(HTTPError, match="404"):
        net.cloud.instance_credentials(net.new_instance())


def test_ec2_obeys_actions_and_tag_conditions(net: Network) -> None:
    ours = {"StringEquals": {"aws:ResourceTag/cluster": "a"}}
    statement = {"Action": ["ec2:Describe*", "ec2:AttachVolume", "ec2:CreateRoute"], "Resource": "*", "Condition": ours}
    instance = host_with(net, statement, TagSpecifications=tagged("instance", cluster="a"))
    ec2 = net.cloud.instance_client("ec2", instance)
    attachment = {"InstanceId": instance, "Device": "/dev/xvdu"}
    for call in (
        ec2.describe_instances,
        lambda: ec2.create_vpc(CidrBlock="10.9.0.0/16"),
        lambda: ec2.attach_volume(**attachment, VolumeId=net.new_volume()),
    ):
        with refused("UnauthorizedOperation"):
            call()
    ec2.attach_volume(**attachment, VolumeId=net.new_volume(TagSpecifications=tagged("volume", cluster="a")))
    table = net.new_table(TagSpecifications=tagged("route-table", cluster="a"))
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="100.96.0.0/24", InstanceId=net.new_instance())
    net.cloud.client("iam").attach_role_policy(
        RoleName="nodes", PolicyArn="arn:aws:iam::aws:policy/AmazonEC2ReadOnlyAccess"
    )
    assert len(ec2.describe_instances()["Reservations"]) == 2


def test_target_groups_obey_tag_conditions(net: Network) -> None:
    ours = {"StringEquals": {"aws:ResourceTag/cluster": "a"}}
    instance = host_with(net, {"Action": "elasticloadbalancing:RegisterTargets", "Resource": "*", "Condition": ours})
    elbv2, targets = net.cloud.instance_client("elbv2", instance), [{"Id": instance}]
    with refused("AccessDenied"):
        elbv2.register_targets(TargetGroupArn=net.new_target_group("theirs"), Targets=targets)
    elbv2.register_targets(
        TargetGroupArn=net.new_target_group(Tags=[{"Key": "cluster", "Value": "a"}]), Targets=targets
    )


def test_s3_obeys_resources_denials_and_prefixes(net: Network, s3: Any) -> None:
    arn = "arn:aws:s3:::state.example"
    instance = host_with(
        net,
        {"Action": ["s3:GetObject", "s3:PutObject"], "Resource": f"{arn}/a/*"},
        {"Effect": "Deny", "Action": "s3:*", "Resource": f"{arn}/a/secret"},
        {"Action": "s3:ListBucket", "Resource": arn, "Condition": {"StringLike": {"s3:prefix": "a/listed/*"}}},
    )
    host = net.cloud.instance_client("s3", instance)
    host.put_object(**BUCKET, Key="a/x y+z", Body=b"first", IfNoneMatch="*")
    with refused("PreconditionFailed"):
        host.put_object(**BUCKET, Key="a/x y+z", Body=b"second", IfNoneMatch="*")
    host.list_objects_v2(**BUCKET, Prefix="a/listed/")
    with refused("NoSuchKey"):
        host.get_object(**BUCKET, Key="a/listed/missing")
    for call in (
        lambda: host.get_object(**BUCKET, Key="a/missing"),
        lambda: host.put_object(**BUCKET, Key="a/secret"),
        lambda: host.put_object(**BUCKET, Key="b/x"),
        lambda: host.list_objects_v2(**BUCKET),
    ):
        with refused("AccessDenied"):
            call()
    for url in ("state.example.s3.eu-west-1.amazonaws.com", "s3.eu-west-1.amazonaws.com/state.example"):
        request = AWSRequest("GET", f"https://{url}/a/x%20y%2Bz")
        S3SigV4Auth(keys_of(net.cloud, instance), "s3", "eu-west-1").add_auth(request)
        assert send(net.cloud, request) == (200, "first")


def test_lab_hosts_cannot_reach_the_control_routes(cloud: RunningCloud) -> None:
    assert send(cloud, AWSRequest("GET", "https://sts.eu-west-1.amazonaws.com/_lab/calls"))[0] == 400


def test_a_new_bucket_is_private_and_encrypted(s3: Any) -> None:
    assert all(s3.get_public_access_block(**BUCKET)["PublicAccessBlockConfiguration"].values())
    assert s3.get_bucket_encryption(**BUCKET)["ServerSideEncryptionConfiguration"]["Rules"]
    for settings in ({"ACL": "public-read"}, {"ExpectedBucketOwner": "000000000000"}):
        with refused("AccessDenied"):
            s3.put_object(**BUCKET, Key="a", **settings)
    with refused("InvalidBucketName"):
        s3.create_bucket(Bucket="Bad_Name")
    with refused("MalformedXML"):
        s3.delete_objects(**BUCKET, Delete={"Objects": [{"Key": str(number)} for number in range(1001)]})


def test_iam_names_and_sizes(cloud: RunningCloud) -> None:
    iam = cloud.client("iam")
    iam.create_role(RoleName="nodes", AssumeRolePolicyDocument=TRUST)
    for name, trust, code in (
        ("n" * 65, TRUST, "ValidationError"),
        ("a b", TRUST, "ValidationError"),
        ("NODES", TRUST, "EntityAlreadyExists"),
        ("other", "{}", "MalformedPolicyDocument"),
    ):
        with refused(code):
            iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)
    large = policy({"Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{'k' * 6200}"})
    iam.put_role_policy(RoleName="nodes", PolicyName="first", PolicyDocument=large)
    assert iam.get_role_policy(RoleName="nodes", PolicyName="first")["PolicyDocument"]["Version"] == "2012-10-17"
    with refused("LimitExceeded"):
        iam.put_role_policy(RoleName="nodes", PolicyName="second", PolicyDocument=large)
    with refused("LimitExceeded"):
        iam.create_policy(PolicyName="large", PolicyDocument=large)
    *allowed, eleventh = iam.list_policies(Scope="AWS", MaxItems=11)["Policies"]
    for each in allowed:
        iam.attach_role_policy(RoleName="nodes", PolicyArn=each["Arn"])
    with refused("LimitExceeded"):
        iam.attach_role_policy(RoleName="nodes", PolicyArn=eleventh["Arn"])
    with refused("AccessDenied"):
        cloud.client("sts").assume_role(RoleArn=f"arn:aws:iam::{cloud.account}:role/absent", RoleSessionName="me")
