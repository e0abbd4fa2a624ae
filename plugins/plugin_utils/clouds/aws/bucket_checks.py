"""What S3 tells of the state bucket: who can reach it, and whether it keeps old versions."""

import json
from fnmatch import fnmatchcase
from typing import Any

from ....module_utils.aws.session import Aws, AwsError, Json
from ...core.findings import Findings
from ...core.waiting import together
from ...manifest.spec import StoreLocation
from ...provider.store_checks import FIELD, warn_of_no_versions

_PUBLIC_GROUPS = ("/groups/global/AllUsers", "/groups/global/AuthenticatedUsers")
_NOT_SET = ("NoSuchBucketPolicy", "NoSuchPublicAccessBlockConfiguration")
_RIGHTS = "s3:GetBucketAcl, s3:GetBucketPolicy and s3:GetBucketVersioning"


class BucketChecks:
    def __init__(self, aws: Aws, location: StoreLocation, owner: str, findings: Findings) -> None:
        self._aws = aws
        self._location = location
        self._owner = owner
        self._findings = findings

    def run(self) -> None:
        together(self._check_policy, self._check_acl, self._check_versioning)

    def _check_policy(self) -> None:
        answer = self._read("get_bucket_policy")
        if answer is None:
            is_public = self._s3_calls_policy_public()
        else:
            statements = _listed(json.loads(answer.get("Policy", "{}")).get("Statement"))
            grants = [statement for statement in statements if _opens(statement, self._location)]
            is_unconditional = any(not grant.get("Condition") for grant in grants)
            # Only S3 knows which conditions narrow a grant to known callers.
            is_public = is_unconditional or (bool(grants) and self._s3_calls_policy_public())
        if is_public:
            self._report("policy", "RestrictPublicBuckets")

    def _s3_calls_policy_public(self) -> bool:
        answer = self._read("get_bucket_policy_status") or {}
        return bool(answer.get("PolicyStatus", {}).get("IsPublic"))

    def _check_acl(self) -> None:
        grants = (self._read("get_bucket_acl") or {}).get("Grants", [])
        if any(grant.get("Grantee", {}).get("URI", "").endswith(_PUBLIC_GROUPS) for grant in grants):
            self._report("ACL", "IgnorePublicAcls")

    def _check_versioning(self) -> None:
        answer = self._read("get_bucket_versioning")
        if answer is not None and answer.get("Status") != "Enabled":
            bucket = self._location.bucket
            command = f"aws s3api put-bucket-versioning --bucket {bucket} --versioning-configuration Status=Enabled"
            warn_of_no_versions(self._findings, f"The bucket {bucket}", command)

    def _report(self, what: str, block: str) -> None:
        bucket = self._location.bucket
        blocks = (self._read("get_public_access_block") or {}).get("PublicAccessBlockConfiguration", {})
        if blocks.get(block):
            message = f"Only {block} keeps the bucket {bucket} private: its {what} is public. Remove that grant."
            self._findings.warning("public-store", FIELD, message)
            return
        message = (
            f"The bucket {bucket} is public by its {what}, and the state store holds the cluster's keys. Remove that "
            "grant, or use a private bucket. If the keys have been there meanwhile, rotate them."
        )
        self._findings.error("public-store", FIELD, message)

    def _read(self, operation: str) -> Json | None:
        """Return None if the bucket will not tell. Other S3-compatible services lack some of these calls."""
        bucket = self._location.bucket
        try:
            return self._aws.call("s3", operation, Bucket=bucket, ExpectedBucketOwner=self._owner or None)
        except AwsError as error:
            if error.code in _NOT_SET:
                return {}
            if error.denied:
                message = f"Cannot tell whether the bucket {bucket} is private and versioned. Allow {_RIGHTS} on it."
                self._findings.warning("unchecked-store", FIELD, message)
            return None


def _opens(statement: Json, location: StoreLocation) -> bool:
    """Tell whether a statement of a bucket's policy gives everyone some right to the store."""
    principal = statement.get("Principal")
    principals = _listed(principal.get("AWS") if isinstance(principal, dict) else principal)
    if statement.get("Effect") != "Allow" or not ("*" in principals or "NotPrincipal" in statement):
        return False
    return "NotResource" in statement or any(_reaches(arn, location) for arn in _listed(statement.get("Resource")))


def _reaches(arn: str, location: StoreLocation) -> bool:
    """Tell whether a resource is the bucket itself, or may match a key in the store."""
    pattern = arn.rpartition(":::")[2]
    root = f"{location.bucket}/{location.path}/"
    if "/" not in pattern or pattern.startswith(root):
        return True
    # It matches a longer key if some start of it matches the store's root.
    return any(fnmatchcase(root, pattern[:end]) for end in range(1, len(pattern) + 1))


def _listed(value: Any) -> list[Any]:
    """A policy may give one value in place of a list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
