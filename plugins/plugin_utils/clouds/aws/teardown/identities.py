"""Roles, instance profiles and the service-account issuer."""

from collections.abc import Iterator
from functools import partial

from .....module_utils.aws.errors import ignoring
from .....module_utils.aws.session import AwsError, Json
from .....module_utils.aws.tags import tag_dict
from ....core.settings import Settings
from ....model.discovery import DOCUMENT_PATH, KEYS_PATH
from ....model.names import IAM_NAME_LIMIT
from ....provider.removal import Removal
from ..apply.iam import delete_role, get_entity
from ..store import connect_to_bucket
from .account import Account


def profiles(account: Account) -> list[Removal]:
    def remove(profile: Json) -> None:
        call = partial(account.delete, "iam", InstanceProfileName=profile["InstanceProfileName"])
        for role in profile["Roles"]:
            call("remove_role_from_instance_profile", RoleName=role["RoleName"])
        call("delete_instance_profile")

    ours = _own_profiles(account)
    return [Removal("instance_profile", live["InstanceProfileName"], partial(remove, live)) for live in ours]


def roles(account: Account) -> list[Removal]:
    def remove(name: str) -> None:
        with ignoring("NoSuchEntity"):
            delete_role(account.aws, name, account.delete)

    return [Removal("iam_role", name, partial(remove, name)) for name in _own_roles(account)]


def profiles_of_others(account: Account) -> list[str]:
    """Name the instance profiles that hold one of the cluster's roles, and so would keep it from being deleted."""
    own_roles = set(_own_roles(account))
    own_profiles = {profile["InstanceProfileName"] for profile in _own_profiles(account)}
    return [
        f"The instance profile {profile['InstanceProfileName']} is not the cluster's, and holds its role "
        f"{role['RoleName']}. Take the role out."
        for profile in account.aws.pages("iam", "list_instance_profiles", "InstanceProfiles")
        for role in profile["Roles"]
        if role["RoleName"] in own_roles and profile["InstanceProfileName"] not in own_profiles
    ]


def _own_profiles(account: Account) -> Iterator[Json]:
    """As in apply, a profile that has the name of one of the cluster's roles, and holds it, is that role's."""
    own_roles = set(_own_roles(account))
    for profile in account.aws.pages("iam", "list_instance_profiles", "InstanceProfiles"):
        name = profile["InstanceProfileName"]
        holds_namesake = name in own_roles and any(role["RoleName"] == name for role in profile["Roles"])
        if holds_namesake or _is_tagged(account, "instance_profile", "InstanceProfile", name):
            yield profile


def _own_roles(account: Account) -> list[str]:
    names = (role["RoleName"] for role in account.aws.pages("iam", "list_roles", "Roles"))
    return [name for name in names if _is_tagged(account, "role", "Role", name)]


def _is_tagged(account: Account, noun: str, key: str, name: str) -> bool:
    """IAM lists no tags, so only those whose name may be the cluster's are read. A name at the limit was cut."""
    if not (name.endswith(f".{account.cluster.name}") or len(name) == IAM_NAME_LIMIT):
        return False
    answer = get_entity(account.aws, f"get_{noun}", **{f"{key}Name": name})
    return answer is not None and account.owns(tag_dict(answer[key].get("Tags")))


def providers(account: Account) -> list[Removal]:
    removals = []
    for listed in account.aws.call("iam", "list_open_id_connect_providers")["OpenIDConnectProviderList"]:
        named = {"OpenIDConnectProviderArn": listed["Arn"]}
        provider = get_entity(account.aws, "get_open_id_connect_provider", **named)
        if provider and account.owns(tag_dict(provider.get("Tags"))):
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
        if any(entry["Key"] == key for entry in s3.pages("s3", "list_objects_v2", "Contents", Prefix=key, **place)):
            delete = partial(s3.call, "s3", "delete_object", Key=key, **place)
            removals.append(Removal("discovery_file", f"s3://{location.bucket}/{key}", delete))
    return removals
