"""The roles of instance profiles, and what IAM says that they may do."""

from .....module_utils.aws.session import Json
from ....prover.world import Permission, UnseenError
from ..connection import tolerating
from .reader import Reader


def role_of(read: Reader, profile: str) -> Json | None:
    """Return None when there is no such profile, or it holds no role."""
    if profile:
        with tolerating("NoSuchEntity"):
            answer = read.call("iam", "get_instance_profile", InstanceProfileName=profile)
            return next(iter(answer["InstanceProfile"]["Roles"]), None)
    return None


def permission(read: Reader, profile: str, action: str, resource: str) -> Permission:
    role = role_of(read, profile)
    if role is None:
        return Permission(f"{profile or 'an instance profile'} (which has no role)", allowed=False)
    request = {"PolicySourceArn": role["Arn"], "ActionNames": [action], "ResourceArns": [resource]}
    (result, *_) = read.call("iam", "simulate_principal_policy", **request)["EvaluationResults"]
    allowed = result["EvalDecision"] == "allowed"
    if not allowed and (missing := result.get("MissingContextValues")):
        raise UnseenError(f"Whether {role['RoleName']} may call {action} depends on {', '.join(missing)}.")
    # The simulator is known to deny by an organization's policy whose conditions it cannot weigh.
    if not allowed and result.get("OrganizationsDecisionDetail", {}).get("AllowedByOrganizations") is False:
        raise UnseenError(f"A policy of the organization may deny {action} to {role['RoleName']}.")
    return Permission(role["RoleName"], allowed)
