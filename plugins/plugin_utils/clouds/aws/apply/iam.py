"""IAM roles, their instance profiles, and the SSH key pair."""

import json
from collections.abc import Callable
from typing import Any

from .....module_utils.aws.session import Aws, Json
from .....module_utils.aws.tags import tag_dict, tag_list
from .....module_utils.common import tags
from .....module_utils.common.changes import Change, differing
from .....module_utils.common.errors import SlipwayError
from ....core.reading import is_sharing
from ....model.names import key_pair_name, owned_tags
from ..connection import tolerating
from ..live.ec2 import describe
from ..model.iam import SERVICE_ACCOUNT_TAG, IamRole, provider_arn
from ..model.resources import aws_resources
from .context import AwsContext
from .kops_rights import keep_kops_rights

# All of a role's inline policies together, without white space.
INLINE_POLICY_LIMIT = 10240


def ensure_role(context: AwsContext, resource: IamRole) -> None:
    name = resource.name
    size = sum(len("".join(json.dumps(context.values.resolve(p)).split())) for p in resource.inline_policies.values())
    if size > INLINE_POLICY_LIMIT:
        raise SlipwayError(
            f"The policies of role {name} have {size} characters, and IAM takes {INLINE_POLICY_LIMIT}. "
            "Move some of additionalPolicies into a managed policy, and name it in externalPolicies."
        )
    trust = context.values.resolve(resource.trust)
    role = _get(context, "get_role", "Role", RoleName=name)
    if role is not None:
        _update_role(context, resource, role, trust)
    elif context.creates("iam_role", name):
        boundary = resource.permissions_boundary or None
        settings = {"AssumeRolePolicyDocument": json.dumps(trust), "PermissionsBoundary": boundary}
        context.aws.call("iam", "create_role", RoleName=name, Tags=tag_list(resource.tags), **settings)
    _inline_policies(context, resource, role is not None)
    _managed_policies(context, resource, role is not None)
    if resource.for_machines:
        _profile(context, resource)


def remove_unlisted_roles(context: AwsContext) -> None:
    """A service account that is no longer in the manifest must lose its rights."""
    cluster = context.plan.cluster
    listed = {role.name for role in aws_resources(context.plan).roles}
    if not cluster.iam.issuer:
        return
    provider = context.values.resolve(provider_arn(cluster))
    for role in context.aws.pages("iam", "list_roles", "Roles"):
        name = role["RoleName"]
        if name in listed or f'"{provider}"' not in json.dumps(role.get("AssumeRolePolicyDocument")):
            continue
        have = tag_dict((_get(context, "get_role", "Role", RoleName=name) or {}).get("Tags"))
        ours = have.get(tags.ownership(cluster.name)) == "owned" and f"{SERVICE_ACCOUNT_TAG}/name" in have
        if ours and context.makes(Change("delete", "iam_role", name)):
            delete_role(context.aws, name, context.aws.call)


def delete_role(aws: Aws, name: str, call: Callable[..., object]) -> None:
    """Delete a role, after its policies. `call` makes the deleting calls."""
    for policy in aws.pages("iam", "list_role_policies", "PolicyNames", RoleName=name):
        call("iam", "delete_role_policy", RoleName=name, PolicyName=policy)
    # Few roles have a managed policy, so those are listed only if IAM objects.
    with tolerating("DeleteConflict"):
        aws.call("iam", "delete_role", RoleName=name)
        return
    for arn in _attached_policies(aws, name):
        call("iam", "detach_role_policy", RoleName=name, PolicyArn=arn)
    call("iam", "delete_role", RoleName=name)


def ensure_key_pair(context: AwsContext) -> None:
    cluster = context.plan.cluster
    name = key_pair_name(cluster)
    if (
        cluster.ssh.public_key
        and not describe(context.aws, "key_pair", {"key-name": name})
        and context.creates("key_pair", name)
    ):
        key = {"KeyName": name, "PublicKeyMaterial": cluster.ssh.public_key.encode()}
        context.create_tagged("key_pair", owned_tags(cluster, cluster.name), **key)


def get_entity(aws: Aws, operation: str, **parameters: str) -> Json | None:
    with tolerating("NoSuchEntity"):
        return aws.call("iam", operation, **parameters)
    return None


def require_own(context: AwsContext, what: str, have: dict[str, str]) -> None:
    if have.get(tags.CLUSTER) != context.plan.cluster.name:
        raise SlipwayError(
            f"The {what} exists and is not tagged {tags.CLUSTER}={context.plan.cluster.name}, so it is someone else's. "
            "Delete it, or give it that tag."
        )


def _get(context: AwsContext, operation: str, key: str, **parameters: str) -> Json | None:
    answer = get_entity(context.aws, operation, **parameters)
    return answer and dict(answer[key])


def _write(context: AwsContext, operation: str, **parameters: Any) -> None:
    """The role or profile may be new. A policy that the manifest names may as well not exist."""
    call = context.aws.briefly if parameters.keys() & {"PolicyArn", "PermissionsBoundary"} else context.aws.eventually
    call("NoSuchEntity", "iam", operation, **parameters)


def _update_role(context: AwsContext, resource: IamRole, role: Json, trust: Json) -> None:
    name = resource.name
    have = tag_dict(role.get("Tags"))
    require_own(context, f"IAM role {name}", have)
    if (lacking := differing(have, resource.tags)) and context.updates("iam_role", name, {}, {"tags": lacking}):
        _write(context, "tag_role", RoleName=name, Tags=tag_list(lacking))
    if context.updates("iam_role", name, {"trust": role["AssumeRolePolicyDocument"]}, {"trust": trust}):
        _write(context, "update_assume_role_policy", RoleName=name, PolicyDocument=json.dumps(trust))
    # A boundary that the manifest does not name may be the organisation's, and stays.
    boundary = resource.permissions_boundary or None
    before = {"boundary": role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")}
    if context.updates("iam_role", name, before, {"boundary": boundary}):
        _write(context, "put_role_permissions_boundary", RoleName=name, PermissionsBoundary=boundary)


def _inline_policies(context: AwsContext, resource: IamRole, existed: bool) -> None:
    role = resource.name
    present = context.aws.pages("iam", "list_role_policies", "PolicyNames", RoleName=role) if existed else []
    keep_kops_rights(context, role, present)
    for name, planned in resource.inline_policies.items():
        document = context.values.resolve(planned)
        if name in present and context.outline:
            continue
        if name in present:
            have = _get(context, "get_role_policy", "PolicyDocument", RoleName=role, PolicyName=name)
            write = context.updates("iam_policy", name, have or {}, document)
        else:
            write = context.creates("iam_policy", name, **planned)
        if write:
            _write(context, "put_role_policy", RoleName=role, PolicyName=name, PolicyDocument=json.dumps(document))
    for name in (role, f"additional.{role}"):
        if (
            name in present
            and name not in resource.inline_policies
            and context.makes(Change("delete", "iam_policy", name))
        ):
            _write(context, "delete_role_policy", RoleName=role, PolicyName=name)


def _managed_policies(context: AwsContext, resource: IamRole, existed: bool) -> None:
    """As in kOps, the manifest lists all that is attached to the cluster's own roles."""
    role = resource.name
    wanted = resource.managed_policies
    attached = _attached_policies(context.aws, role) if existed else []
    for arn in wanted:
        if arn not in attached and context.creates("iam_attachment", f"{arn} on {role}"):
            _write(context, "attach_role_policy", RoleName=role, PolicyArn=arn)
    for arn in attached:
        if arn not in wanted and context.makes(Change("delete", "iam_attachment", f"{arn} on {role}")):
            _write(context, "detach_role_policy", RoleName=role, PolicyArn=arn)


def _attached_policies(aws: Aws, role: str) -> list[str]:
    policies = aws.pages("iam", "list_attached_role_policies", "AttachedPolicies", RoleName=role)
    return [policy["PolicyArn"] for policy in policies]


def _listed_profiles(aws: Aws) -> dict[str, Json]:
    """Return the first page, if the roles can share it. In most accounts it has every profile."""
    listed = []
    if is_sharing():
        with tolerating("AccessDenied"):
            listed = aws.call("iam", "list_instance_profiles")["InstanceProfiles"]
    return {profile["InstanceProfileName"]: profile for profile in listed}


def _profile(context: AwsContext, resource: IamRole) -> None:
    name = resource.name
    listed = _listed_profiles(context.aws).get(name)
    profile = listed or _get(context, "get_instance_profile", "InstanceProfile", InstanceProfileName=name)
    if profile is None:
        add = context.creates("instance_profile", name)
        if add:
            context.aws.call("iam", "create_instance_profile", InstanceProfileName=name, Tags=tag_list(resource.tags))
    else:
        roles = [role["RoleName"] for role in profile["Roles"]]
        if roles not in ([], [name]):
            raise SlipwayError(f"The instance profile {name} holds the role {roles[0]}. Take that role out of it.")
        add = context.updates("instance_profile", name, {"roles": roles}, {"roles": [name]})
    if add:
        _write(context, "add_role_to_instance_profile", InstanceProfileName=name, RoleName=name)
