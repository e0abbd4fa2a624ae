"""Which record sets cannot share a name."""

from __future__ import annotations

from ..problems import repeated
from ..session import Json
from .names import readable
from .record_sets import POLICY_FIELDS, Key, RecordSets, policy_of

_MOST_ROUTED_SETS = 100
_WAY_OUT = "Use another name, or list the one that should go as absent: the swap is then made in one step."


def supersedes(new: Key, old: Key) -> bool:
    """Tell whether `new` is a later form of the simple record `old`, and so replaces it without being told to."""
    if old.identifier or old == new:
        return False
    return old.type == new.type or (old.type == "CNAME" and new.type in ("A", "AAAA"))


def name_conflicts(name: str, sets: RecordSets) -> list[str]:
    """Return why Route 53 would refuse these sets, which all have that name."""
    by_type: dict[str, list[Json]] = {}
    for key, record_set in sets.items():
        by_type.setdefault(key.type, []).append(record_set)
    problems = []
    if "CNAME" in by_type and len(by_type) > 1:
        others = " and ".join(sorted(set(by_type) - {"CNAME"}))
        problems.append(f"{readable(name)}: a CNAME cannot stand beside the name's {others} record. {_WAY_OUT}")
    for record_type, siblings in by_type.items():
        problems += [f"{readable(name)} {record_type}: {problem}" for problem in _sibling_conflicts(siblings)]
    return problems


def _sibling_conflicts(siblings: list[Json]) -> list[str]:
    policies = {policy_of(record_set) for record_set in siblings}
    if len(policies) > 1:
        mixed = " and ".join(sorted(POLICY_FIELDS.get(policy, "simple") for policy in policies))
        return [f"its records would mix routing policies ({mixed}). {_WAY_OUT}"]
    policy = policies.pop()
    if policy in ("Region", "Failover", "GeoLocation"):
        values = (record_set[policy] for record_set in siblings)
        taken = repeated("/".join(sorted(value.values())) if isinstance(value, dict) else value for value in values)
        return [f"two of its records would have the {POLICY_FIELDS[policy]} {value}. Change one." for value in taken]
    if policy in ("Weight", "MultiValueAnswer") and len(siblings) > _MOST_ROUTED_SETS:
        return [f"it would have {len(siblings)} records. Route 53 allows {_MOST_ROUTED_SETS}; remove some."]
    return []
