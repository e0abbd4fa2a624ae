"""IAM's policy simulator, for roles."""

from .. import policy
from ..calls import Call, rule
from ..errors import AwsError, require
from ..messages import Json
from ..rights import Rights

_MODELLED = {"PolicySourceArn", "ActionNames", "ResourceArns", "ContextEntries", "MaxItems", "Marker"}


@rule("iam", "SimulatePrincipalPolicy")
def simulate_principal_policy(call: Call) -> Json:
    others = sorted(call.params.keys() - _MODELLED)
    require(not others, "NotModelled", f"The lab does not simulate with {others}.")
    arn = call.params["PolicySourceArn"]
    require(":role/" in arn, "InvalidInput", f"{arn} is not the ARN of a role.")
    role = next((each for each in call.region.iam.roles.values() if each.name == arn.rpartition("/")[2]), None)
    if role is None:
        raise AwsError("NoSuchEntity", f"There is no role {arn}.", 404)
    rights, entries = Rights.of(call.region, role), call.params.get("ContextEntries", [])
    context = {each["ContextKeyName"].lower(): each.get("ContextKeyValues", []) for each in entries}
    resources = call.params.get("ResourceArns") or ["*"]
    return {"EvaluationResults": [_evaluate(rights, each, resources, context) for each in call.params["ActionNames"]]}


def _evaluate(rights: Rights, action: str, resources: list[str], context: policy.Context) -> Json:
    """An action has one result, however many resources are named; each of those has its own inside it."""
    details = [
        {"EvalResourceName": resource, "EvalResourceDecision": rights.decide(action, resource, context)}
        | _remarks(rights, action, [resource], context)
        for resource in resources
    ]
    return {
        "EvalActionName": action,
        "EvalResourceName": resources[0] if len(resources) == 1 else "*",
        "EvalDecision": policy.strictest(each["EvalResourceDecision"] for each in details),
        "ResourceSpecificResults": None if resources == ["*"] else details,
    } | _remarks(rights, action, resources, context)


def _remarks(rights: Rights, action: str, resources: list[str], context: policy.Context) -> Json:
    documents = rights.policies + rights.boundary
    missing = {key for each in resources for key in policy.missing_keys(documents, action, each, context)}
    within = all(policy.decide(rights.boundary, action, each, context) == policy.ALLOWED for each in resources)
    return {
        "MatchedStatements": [],
        "MissingContextValues": sorted(missing),
        "PermissionsBoundaryDecisionDetail": {"AllowedByPermissionsBoundary": within} if rights.boundary else None,
    }
