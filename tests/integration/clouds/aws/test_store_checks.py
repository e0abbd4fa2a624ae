"""A state store that others can read is refused, and one with no versions is warned of."""

import json
from unittest import mock

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.aws.session import Aws, AwsError
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.openstack.store import is_public_acl
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings

from support.aws_account import NAME, Account, manifest, plan_offline

BUCKET = {"Bucket": "fields-state"}
ARN = "arn:aws:s3:::fields-state"
REFUSED = [("spec.configBase", "public-store")]


def warnings(account: Account) -> list[str]:
    findings = Findings()
    account.apply(manifest(), check=True, findings=findings)
    return [finding.code for finding in findings.warnings if finding.field == "spec.configBase"]


def put_policy(account: Account, **more) -> None:
    statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"{ARN}/*", **more}
    policy = {"Version": "2012-10-17", "Statement": [statement]}
    account.client("s3").put_bucket_policy(**BUCKET, Policy=json.dumps(policy))


def test_a_policy_is_refused_exactly_if_it_opens_the_store_to_everyone(account: Account) -> None:
    account.prepare(manifest())
    account.client("s3").delete_public_access_block(**BUCKET)
    for public in (
        {},
        {"Principal": {"AWS": ["*"]}},
        {"Resource": [f"{ARN}/{NAME}/pki/*"]},
        {"Resource": f"{ARN}/fie*"},
        {"Resource": f"{ARN}/*/keyset.yaml"},
        {"Resource": ARN, "Action": "s3:*"},
    ):
        put_policy(account, **public)
        assert account.refusals(manifest()) == REFUSED, public
    for private in ({"Principal": {"AWS": "arn:aws:iam::111122223333:root"}}, {"Resource": f"{ARN}/{NAME}.oidc/*"}):
        put_policy(account, **private)
        assert warnings(account) == [], private


@pytest.mark.parametrize("acl", ["public-read", "authenticated-read"])
def test_a_public_acl_is_refused_unless_the_bucket_ignores_it(account: Account, acl: str) -> None:
    account.prepare(manifest())
    s3 = account.client("s3")
    s3.delete_public_access_block(**BUCKET)
    s3.put_bucket_acl(**BUCKET, ACL=acl)
    assert account.refusals(manifest()) == REFUSED
    s3.put_public_access_block(**BUCKET, PublicAccessBlockConfiguration={"IgnorePublicAcls": True})
    assert warnings(account) == ["public-store"]


def test_a_bucket_with_no_versions_is_warned_of_and_a_second_run_still_writes_nothing(account: Account) -> None:
    account.prepare(manifest())
    assert warnings(account) == []
    account.client("s3").put_bucket_versioning(**BUCKET, VersioningConfiguration={"Status": "Suspended"})
    assert warnings(account) == ["unversioned-store"]
    account.converge(manifest())


@pytest.mark.parametrize(("code", "expected"), [("AccessDenied", ["unchecked-store"]), ("NotImplemented", [])])
def test_a_bucket_that_will_not_tell_stops_no_run(account: Account, code: str, expected: list[str]) -> None:
    call = Aws.call

    def refusing(aws, service, operation, **parameters):
        if operation.startswith("get_bucket_"):
            raise AwsError("refused", code)
        return call(aws, service, operation, **parameters)

    account.prepare(manifest())
    with mock.patch.object(Aws, "call", refusing):
        assert warnings(account) == expected


@pytest.mark.parametrize(
    ("url", "refused"),
    [
        (f"s3://fields-state/{NAME}", True),
        (f"s3://fields-state/{NAME}/discovery/", True),
        ("s3://fields-state", True),
        (f"s3://fields-state/{NAME}.oidc", False),
        (f"s3://fields-state-oidc/{NAME}", False),
    ],
)
def test_a_discovery_store_that_overlaps_the_state_store_is_refused_offline(url: str, refused: bool) -> None:
    plan = plan_offline(manifest({"serviceAccountIssuerDiscovery": {"discoveryStore": url}}))
    errors = [finding["field"] for finding in plan["findings"] if finding["severity"] == "error"]
    assert errors == (["spec.serviceAccountIssuerDiscovery.discoveryStore"] if refused else [])


@pytest.mark.parametrize(
    ("acl", "is_public"),
    [(".r:*,.rlistings", True), ("a1:b2, *:*", True), (".r:example.com", True), (".r:-*", False), ("a1:*", False)],
)
def test_which_swift_acls_are_public(acl: str, is_public: bool) -> None:
    assert is_public_acl(acl) == is_public
