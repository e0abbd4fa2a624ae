"""IAM's limits, and the time that a new instance profile takes to reach EC2."""

import json
import re
from typing import Any

from ..calls import Call, rule
from ..errors import AwsError, require
from ..messages import Json
from ..world import Region

_ATTACHED_POLICIES = 10


class _UnsettledProfiles(set[str]):
    """Those that EC2 has not heard of yet."""


def _profile(region: Region, name_or_arn: str) -> Any:
    name = name_or_arn.rpartition("/")[2]
    return next((each for each in region.iam.instance_profiles.values() if each.name == name), None)


def launchable_profile(region: Region, reference: Json) -> Any:
    member = "Arn" if "Arn" in reference else "Name"
    profile = _profile(region, reference[member])
    if profile is None or profile.name in region.cloud.state(_UnsettledProfiles):
        raise AwsError(
            "InvalidParameterValue",
            f"Value ({reference[member]}) for parameter iamInstanceProfile.{member.lower()} is invalid. "
            f"Invalid IAM Instance Profile {'ARN' if member == 'Arn' else 'name'}",
        )
    return profile


def role_of_profile(region: Region, arn: str) -> str | None:
    profile = _profile(region, arn)
    return profile.roles[0].name if profile and profile.roles else None


def _check_new_name(name: str, limit: int, existing: Any) -> None:
    valid = re.fullmatch(rf"[\w+=,.@-]{{1,{limit}}}", name, re.ASCII)
    require(valid, "ValidationError", f"'{name}' is not 1 to {limit} letters, digits and _+=,.@-")
    twin = any(each.name.lower() == name.lower() for each in existing)
    require(not twin, "EntityAlreadyExists", f"{name} already exists.", 409)


def _check_size(what: str, limit: int, *documents: str) -> None:
    size = sum(len("".join(document.split())) for document in documents)
    require(size <= limit, "LimitExceeded", f"Maximum size of {limit} bytes exceeded for {what}.", 409)


def _check_trust_policy(document: str) -> None:
    _check_size("a trust policy", 2048, document)
    try:
        statements = json.loads(document)["Statement"]
        statements = statements if isinstance(statements, list) else [statements]
        valid = statements and all({"Effect", "Principal", "Action"} <= each.keys() for each in statements)
    except (ValueError, KeyError, TypeError, AttributeError):
        valid = False
    require(valid, "MalformedPolicyDocument", "A trust policy needs statements with Effect, Principal and Action.")


@rule("iam", "CreateRole")
def create_role(call: Call) -> Json:
    _check_new_name(call.params["RoleName"], 64, call.region.iam.roles.values())
    _check_trust_policy(call.params["AssumeRolePolicyDocument"])
    boundary = _checked_boundary(call)
    result = call.forward(PermissionsBoundary=None)
    role = call.region.iam.get_role(call.params["RoleName"])
    role.permissions_boundary_arn = boundary
    return {"Role": result["Role"] | {"PermissionsBoundary": role.permissions_boundary}}


@rule("iam", "PutRolePermissionsBoundary")
def put_role_permissions_boundary(call: Call) -> Json:
    call.region.iam.get_role(call.params["RoleName"]).permissions_boundary_arn = _checked_boundary(call)
    return {}


def _checked_boundary(call: Call) -> str | None:
    """moto checks only the ARN's form, and so refuses the invented partitions that some manifests use."""
    arn: str | None = call.params.get("PermissionsBoundary")
    require(arn is None or arn in call.region.iam.managed_policies, "NoSuchEntity", f"There is no policy {arn}.", 404)
    return arn


@rule("iam", "UpdateAssumeRolePolicy")
def update_assume_role_policy(call: Call) -> Json:
    _check_trust_policy(call.params["PolicyDocument"])
    return call.forward()


@rule("iam", "PutRolePolicy")
def put_role_policy(call: Call) -> Json:
    role = call.region.iam.get_role(call.params["RoleName"])
    _check_new_name(call.params["PolicyName"], 128, [])
    documents = role.policies | {call.params["PolicyName"]: call.params["PolicyDocument"]}
    _check_size(f"the inline policies of {role.name}", 10240, *documents.values())
    return call.forward()


@rule("iam", "CreatePolicy", "CreatePolicyVersion")
def create_policy(call: Call) -> Json:
    _check_size("a managed policy", 6144, call.params["PolicyDocument"])
    return call.forward()


@rule("iam", "AttachRolePolicy")
def attach_role_policy(call: Call) -> Json:
    attached = call.region.iam.get_role(call.params["RoleName"]).managed_policies.keys() | {call.params["PolicyArn"]}
    require(len(attached) <= _ATTACHED_POLICIES, "LimitExceeded", "Cannot exceed quota for PoliciesPerRole: 10", 409)
    return call.forward()


@rule("iam", "CreateInstanceProfile")
def create_instance_profile(call: Call) -> Json:
    name, unsettled = call.params["InstanceProfileName"], call.cloud.state(_UnsettledProfiles)
    _check_new_name(name, 128, call.region.iam.instance_profiles.values())
    result = call.forward()
    unsettled.add(name)
    call.cloud.later("iam", lambda: unsettled.discard(name))
    return result


@rule("iam", "AddClientIDToOpenIDConnectProvider", "RemoveClientIDFromOpenIDConnectProvider")
def change_client_ids(call: Call) -> Json:
    provider = call.region.iam.get_open_id_connect_provider(call.params["OpenIDConnectProviderArn"])
    others = [each for each in provider.client_id_list if each != call.params["ClientID"]]
    provider.client_id_list = [*others, call.params["ClientID"]] if call.action.startswith("Add") else others
    return {}
