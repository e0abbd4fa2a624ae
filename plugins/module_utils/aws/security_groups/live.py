"""Reading security groups and their rules."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from ..batches import FILTER_VALUES, batched, filters
from ..placeholders import is_placeholder
from ..session import Aws, Json
from ..tags import tag_dict
from .permissions import PEER_LISTS, Permission, group_peer

PAGE_SIZE = 1000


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

    @property
    def user_tags(self) -> dict[str, str]:
        """AWS's own tags cannot be written, and do not count towards the limit."""
        return {key: value for key, value in self.tags.items() if not key.startswith("aws:")}


def groups_by_id(aws: Aws, ids: Iterable[str]) -> dict[str, LiveGroup]:
    return {group.id: group for group in groups_matching(aws, {"group-id": list(ids)})}


def groups_by_name(aws: Aws, vpc_id: str | None, names: Iterable[str]) -> dict[str, LiveGroup]:
    if vpc_id is None or is_placeholder(vpc_id):
        return {}
    return {group.name: group for group in groups_matching(aws, {"group-name": list(names), "vpc-id": [vpc_id]})}


def groups_naming(aws: Aws, vpc_id: str | None, peer_ids: Collection[str]) -> list[LiveGroup]:
    """Return the VPC's groups that have a rule with one of these peers."""
    return [
        group
        for peer_filter in ("ip-permission.group-id", "egress.ip-permission.group-id")
        for group in groups_matching(aws, {peer_filter: list(peer_ids), "vpc-id": [vpc_id] if vpc_id else []})
    ]


def groups_matching(aws: Aws, wanted: Mapping[str, list[str]]) -> list[LiveGroup]:
    """Return the groups that pass all these filters of EC2's. None passes a filter that has no value."""
    operation = "describe_security_groups"
    if not all(wanted.values()):
        return []
    if wanted:
        longest = max(wanted, key=lambda name: len(wanted[name]))
        groups = describe(aws, operation, "SecurityGroups", longest, wanted[longest], wanted)
    else:
        groups = aws.pages("ec2", operation, "SecurityGroups", MaxResults=PAGE_SIZE)
    # With wildcards, two batches can match the same group.
    return list({group["GroupId"]: live_group(group) for group in groups}.values())


def rule_sets(aws: Aws, group_ids: Iterable[str]) -> RuleSets:
    """Return the rules by group id and direction. A direction that has none has no entry."""
    sets: RuleSets = {}
    for rule in describe(aws, "describe_security_group_rules", "SecurityGroupRules", "group-id", group_ids, {}):
        rules = sets.setdefault((rule["GroupId"], "egress" if rule["IsEgress"] else "ingress"), {})
        description = rule.get("Description") or ""
        rules[Permission.found(rule)] = LiveRule(rule["SecurityGroupRuleId"], description, tag_dict(rule.get("Tags")))
    return sets


def prefix_lists(aws: Aws, ids: Iterable[str]) -> dict[str, Json]:
    lists = describe(aws, "describe_managed_prefix_lists", "PrefixLists", "prefix-list-id", ids, {}, page_size=100)
    return {prefix_list["PrefixListId"]: prefix_list for prefix_list in lists}


def describe(
    aws: Aws,
    operation: str,
    key: str,
    by: str,
    values: Iterable[str],
    scope: Mapping[str, list[str]],
    page_size: int = PAGE_SIZE,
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
                spelled = group_peer(peer, group.get("OwnerId")) if key == "GroupId" else peer[key]
                rules[Permission.of(*traffic, spelled)] = LiveRule("", peer.get("Description") or "", {})
    return rules
