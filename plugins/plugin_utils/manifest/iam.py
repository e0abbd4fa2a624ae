"""What the manifest adds to the machines' IAM roles."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .groups import ROLES
from .section import Section
from .spec import Iam, Role


def read_iam(spec: Section) -> Iam:
    statements: dict[Role, list[dict[str, object]]] = {}
    for key, role, text in _by_role(spec, "additionalPolicies"):
        statements.setdefault(role, []).extend(_statements(spec, key, text))
    managed: dict[Role, tuple[str, ...]] = {}
    for key, role, arns in _by_role(spec, "externalPolicies"):
        if isinstance(arns, list) and all(isinstance(arn, str) and arn.startswith("arn:") for arn in arns):
            managed[role] = (*managed.get(role, ()), *arns)
        else:
            spec.error(key, "type", "This must be a list of policy ARNs.")
    return Iam(spec.get("iam.allowContainerRegistry", False), spec.text("iam.permissionsBoundary"), statements, managed)


def _by_role(spec: Section, field: str) -> Iterator[tuple[str, Role, Any]]:
    roles = {name.lower(): role for name, role in ROLES.items()}
    for name, value in spec.get(field, {}).items():
        if name.lower() not in roles:
            spec.error(f"{field}.{name}", "value", "This is not a role. Choose control-plane, node or bastion.")
        elif value:
            yield f"{field}.{name}", roles[name.lower()], value


def _statements(spec: Section, key: str, text: Any) -> list[dict[str, object]]:
    advice = "Write a JSON list of statements, each with an Effect, as one block of text."
    try:
        statements = json.loads(text)
    except json.JSONDecodeError as error:
        spec.error(key, "policy", f"This is not JSON: {error.msg}, on its line {error.lineno}. {advice}")
        return []
    except (TypeError, ValueError, RecursionError):
        statements = None
    if not isinstance(statements, list) or not all(isinstance(one, dict) and "Effect" in one for one in statements):
        spec.error(key, "policy", f"This is not a list of statements. {advice}")
        return []
    return statements
