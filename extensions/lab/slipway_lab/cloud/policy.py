"""Evaluates IAM policy documents."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from .messages import Json

Context = Mapping[str, list[str]]
"""Condition keys, in lower case, and their values."""


def allows(documents: Iterable[Json], action: str, resource: str, context: Context) -> bool:
    effects = {
        statement.get("Effect")
        for document in documents
        for statement in _as_list(document.get("Statement", []))
        if _applies(statement, action, resource, context)
    }
    return "Allow" in effects and "Deny" not in effects


def wildcard_match(pattern: str, value: str) -> bool:
    expression = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return re.fullmatch(expression, value, re.DOTALL) is not None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _applies(statement: Json, action: str, resource: str, context: Context) -> bool:
    actions = _as_list(statement.get("Action", statement.get("NotAction", [])))
    resources = _as_list(statement.get("Resource", statement.get("NotResource", [])))
    return (
        any(wildcard_match(each.lower(), action.lower()) for each in actions) == ("Action" in statement)
        and any(wildcard_match(_expand(each, context), resource) for each in resources) == ("Resource" in statement)
        and all(
            _holds(operator, context.get(key.lower()), [_expand(str(each), context) for each in _as_list(wanted)])
            for operator, tests in statement.get("Condition", {}).items()
            for key, wanted in tests.items()
        )
    )


def _expand(text: str, context: Context) -> str:
    return re.sub(r"\$\{([^}]+)\}", lambda variable: context.get(variable[1].lower(), [variable[0]])[0], text)


def _holds(operator: str, actual: list[str] | None, wanted: list[str]) -> bool:
    quantifier, _, test = operator.rpartition(":")
    if test == "Null":
        return (actual is None) == (wanted[0].lower() == "true")
    negated = "Not" in test
    if actual is None:
        return test.endswith("IfExists") or quantifier == "ForAllValues" or (negated and not quantifier)
    test = test.removesuffix("IfExists").replace("Not", "")
    outcomes = [any(_compare(test, each, value) for each in wanted) != negated for value in actual]
    return all(outcomes) if quantifier == "ForAllValues" else any(outcomes)


def _compare(test: str, wanted: str, value: str) -> bool:
    if test in ("StringLike", "ArnLike", "ArnEquals"):
        return wildcard_match(wanted, value)
    if test in ("StringEqualsIgnoreCase", "Bool"):
        return wanted.lower() == value.lower()
    return test in ("StringEquals", "NumericEquals") and wanted == value
