"""STS: says who signed a request, and lends roles that exist."""

from ..accounts import ACCOUNT
from ..calls import Call, rule
from ..errors import require
from ..identity import Identity, Keyring
from ..messages import Json
from ..world import Region


def _user_id(region: Region, identity: Identity) -> str:
    role = next((role for role in region.iam.roles.values() if role.name == identity.role), None)
    return f"{role.id}:{identity.name}" if role else identity.key


@rule("sts", "GetCallerIdentity")
def get_caller_identity(call: Call) -> Json:
    arn = call.caller.arn(call.region.partition)
    return {"Account": ACCOUNT, "Arn": arn, "UserId": _user_id(call.region, call.caller)}


@rule("sts", "AssumeRole")
def assume_role(call: Call) -> Json:
    names = [role.name for role in call.region.iam.roles.values() if role.arn == call.params["RoleArn"]]
    require(names, "AccessDenied", f"Not authorized to perform sts:AssumeRole on {call.params['RoleArn']}", 403)
    session = call.cloud.state(Keyring).session(names[0], call.params["RoleSessionName"])
    return {
        "AssumedRoleUser": {"Arn": session.arn(call.region.partition), "AssumedRoleId": _user_id(call.region, session)},
        "Credentials": {
            "AccessKeyId": session.key,
            "SecretAccessKey": session.secret,
            "SessionToken": session.token,
            "Expiration": session.expires,
        },
    }
