"""What a planned role's own policies allow. IAM itself is asked about roles that exist."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from ....prover.world import Permission, UnseenError
from .iam import IamRole


def planned_permission(role: IamRole, action: str, resource: str, resolve: Callable[[Any], Any]) -> Permission:
    statements = [item for policy in role.inline_policies.values() for item in resolve(policy["Statement"])]
    named = [item for item in statements if _names(item, "Action", action.lower(), str.lower)]
    named = [item for item in named if _names(item, "Resource", resource, str)]
    certain = {statement.get("Effect") for statement in named if not statement.get("Condition")}
    if "Deny" in certain or not named:
        return Permission(role.name, allowed=False)
    if "Allow" not in certain or any(statement.get("Effect") == "Deny" for statement in named):
        raise UnseenError(f"Whether {role.name} may call {action} depends on a condition.")
    if role.permissions_boundary:
        raise UnseenError(f"The role's policy allows {action}. doctor.yml can ask IAM whether its boundary does.")
    return Permission(role.name, allowed=True)


def _names(statement: dict[str, Any], key: str, value: str, spelled: Callable[[str], str]) -> bool:
    listed = statement.get(key, statement.get(f"Not{key}", []))
    patterns = listed if isinstance(listed, list) else [listed]
    matches = any(fnmatchcase(value, spelled(str(pattern)).replace("[", "[[]")) for pattern in patterns)
    return matches == (key in statement)
