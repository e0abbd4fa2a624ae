"""Roles, instance profiles and the service-account issuer."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .....module_utils.aws.session import AwsError, Json
from .....module_utils.aws.tags import tag_dict
from ....core.settings import Settings
from ....model.discovery import DOCUMENT_PATH, KEYS_PATH
from ....model.names import IAM_NAME_LIMIT
from ....provider.removal import Removal
from ..apply.iam import get_entity
from ..store import connect_to_bucket
from .account import Account


def profiles(account: Account) -> list[Removal]:
    def remove(profile: Json) -> None:
        call = partial(account.delete, "iam", InstanceProfileName=profile["InstanceProfileName"])
        for role in profile["Roles"]:
            call("remove_role_from_instance_profile", RoleName=role["RoleName"])
        call("delete_instance_profile")

    found = _own(account, "instance_profile", "InstanceProfile")
    return [Removal("instance_profile", one["InstanceProfileName"], partial(remove, one)) for one in found]


def roles(account: Account) -> list[Removal]:
    def remove(name: str) -> None:
        if get_entity(account.aws, "get_role", RoleName=name) is None:
            return
        call = partial(account.delete, "iam", RoleName=name)
        listed = partial(account.aws.pages, "iam", RoleName=name)
        for policy in listed("list_role_policies", "PolicyNames"):
            call("delete_role_policy", PolicyName=policy)
        for policy in listed("list_attached_role_policies", "AttachedPolicies"):
            call("detach_role_policy", PolicyArn=policy["PolicyArn"])
        call("delete_role")

    return [
        Removal("iam_role", one["RoleName"], partial(remove, one["RoleName"])) for one in _own(account, "role", "Role")
    ]


def profiles_of_others(account: Account) -> list[str]:
    """Name the instance profiles that hold one of the cluster's roles, and so would keep it from being deleted."""
    own_roles = {role["RoleName"] for role in _own(account, "role", "Role")}
    own = {profile["InstanceProfileName"] for profile in _own(account, "instance_profile", "InstanceProfile")}
    return [
        f"The instance profile {profile['InstanceProfileName']} is not the cluster's, and holds its role "
        f"{role['RoleName']}. Take the role out."
        for profile in account.aws.pages("iam", "list_instance_profiles", "InstanceProfiles")
        for role in profile["Roles"]
        if role["RoleName"] in own_roles and profile["InstanceProfileName"] not in own
    ]


def _own(account: Account, noun: str, key: str) -> Iterator[Json]:
    """IAM lists no tags, so only those whose name may be the cluster's are read. A name at the limit was cut."""
    for listed in account.aws.pages("iam", f"list_{noun}s", f"{key}s"):
        name = listed[f"{key}Name"]
        if name.endswith(f".{account.cluster.name}") or len(name) == IAM_NAME_LIMIT:
            found = get_entity(account.aws, f"get_{noun}", **{f"{key}Name": name})
            if found and account.owns(tag_dict(found[key].get("Tags"))):
                yield found[key]


def providers(account: Account) -> list[Removal]:
    removals = []
    for listed in account.aws.call("iam", "list_open_id_connect_providers")["OpenIDConnectProviderList"]:
        named = {"OpenIDConnectProviderArn": listed["Arn"]}
        found = get_entity(account.aws, "get_open_id_connect_provider", **named)
        if found and account.owns(tag_dict(found.get("Tags"))):
            delete = partial(account.delete, "iam", "delete_open_id_connect_provider", **named)
            removals.append(Removal("oidc_provider", listed["Arn"].partition("/")[2], delete))
    return removals


def discovery_files(account: Account, settings: Settings, account_id: str) -> list[Removal]:
    if (location := account.cluster.iam.discovery_store) is None:
        return []
    for owner in dict.fromkeys((settings.store_owner or account_id, account_id)):
        try:
            account.aws.call("s3", "head_bucket", Bucket=location.bucket, ExpectedBucketOwner=owner)
            break
        except AwsError as error:
            if error.code in ("404", "NoSuchBucket"):
                return []
    s3 = connect_to_bucket(account.aws, settings, location.bucket, owner, "for everyone to read")
    place = {"Bucket": location.bucket, "ExpectedBucketOwner": owner}
    removals = []
    for key in (f"{location.path}/{path}".lstrip("/") for path in (DOCUMENT_PATH, KEYS_PATH)):
        if any(one["Key"] == key for one in s3.pages("s3", "list_objects_v2", "Contents", Prefix=key, **place)):
            delete = partial(s3.call, "s3", "delete_object", Key=key, **place)
            removals.append(Removal("discovery_file", f"s3://{location.bucket}/{key}", delete))
    return removals
