"""Reading security groups and their rules."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..batches import FILTER_VALUES, batched, filters
from ..placeholders import is_placeholder
from ..session import Aws, Json
from ..tags import tag_dict
from .permissions import PEER_LISTS, Permission


@dataclass(frozen=True)
class LiveRule:
    id: str
    description: str
    tags: dict[str, str]


RuleSet = dict[Permission, LiveRule]
RuleSets = dict[tuple[str, str], RuleSet]


@dataclass(frozen=True)
class LiveGroup:
    """`rules` is by direction. AWS describes a group's rules without their ids and tags; `rule_sets` reads those."""

    id: str
    name: str
    vpc_id: str
    description: str
    tags: dict[str, str]
    rules: dict[str, RuleSet]


def groups_by_id(aws: Aws, ids: Iterable[str]) -> dict[str, LiveGroup]:
    groups = _describe(aws, "describe_security_groups", "SecurityGroups", "group-id", ids, {})
    return {group.id: group for group in map(live_group, groups)}


def groups_by_name(aws: Aws, vpc_id: str | None, names: Iterable[str]) -> dict[str, LiveGroup]:
    if vpc_id is None or is_placeholder(vpc_id):
        return {}
    groups = _describe(aws, "describe_security_groups", "SecurityGroups", "group-name", names, {"vpc-id": vpc_id})
    return {group.name: group for group in map(live_group, groups)}


def rule_sets(aws: Aws, group_ids: Iterable[str]) -> RuleSets:
    """Return the rules by group id and direction. A direction that has none has no entry."""
    sets: RuleSets = {}
    for rule in _describe(aws, "describe_security_group_rules", "SecurityGroupRules", "group-id", group_ids, {}):
        rules = sets.setdefault((rule["GroupId"], "egress" if rule["IsEgress"] else "ingress"), {})
        description = rule.get("Description") or ""
        rules[Permission.found(rule)] = LiveRule(rule["SecurityGroupRuleId"], description, tag_dict(rule.get("Tags")))
    return sets


def prefix_lists(aws: Aws, ids: Iterable[str]) -> dict[str, Json]:
    lists = _describe(aws, "describe_managed_prefix_lists", "PrefixLists", "prefix-list-id", ids, {}, page_size=100)
    return {prefix_list["PrefixListId"]: prefix_list for prefix_list in lists}


def _describe(
    aws: Aws, operation: str, key: str, by: str, values: Iterable[str], scope: dict[str, str], page_size: int = 1000
) -> list[Json]:
    # A filter, unlike a list of ids, does not fail the call when one of them is missing.
    real = sorted({value for value in values if not is_placeholder(value)})
    return [
        item
        for batch in batched(real, FILTER_VALUES)
        for item in aws.pages("ec2", operation, key, Filters=filters({**scope, by: batch}), MaxResults=page_size)
    ]


def live_group(group: Json) -> LiveGroup:
    rules = {"ingress": _rule_set(group, "IpPermissions"), "egress": _rule_set(group, "IpPermissionsEgress")}
    tags = tag_dict(group.get("Tags"))
    return LiveGroup(group["GroupId"], group["GroupName"], group["VpcId"], group["Description"], tags, rules)


def _rule_set(group: Json, permissions_key: str) -> RuleSet:
    rules: RuleSet = {}
    for item in group.get(permissions_key, ()):
        traffic = item["IpProtocol"], item.get("FromPort"), item.get("ToPort")
        for field, key in PEER_LISTS.values():
            for peer in item.get(field, ()):
                rules[Permission.of(*traffic, peer[key])] = LiveRule("", peer.get("Description") or "", {})
    return rules
