"""The calls that change security groups. Each copes with the SDK having sent it twice."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ...common.errors import SlipwayError
from ..session import BRIEF_PATIENCE, Aws, AwsError
from ..tags import tag_list, tag_specifications
from .live import RuleSet, groups_by_name, rule_sets
from .permissions import Permission
from .plan import RulePlan

_NOT_VISIBLE = "InvalidGroup.NotFound"


def create_group(aws: Aws, vpc_id: str | None, name: str, description: str, tags: Mapping[str, str]) -> str:
    try:
        created = aws.briefly(
            "InvalidVpcID.NotFound",
            "ec2",
            "create_security_group",
            VpcId=vpc_id,
            GroupName=name,
            Description=description,
            TagSpecifications=tag_specifications("security-group", tags),
        )
    except AwsError as error:
        if error.code != "InvalidGroup.Duplicate":
            raise
        for _ in aws.attempts(BRIEF_PATIENCE):
            twin = groups_by_name(aws, vpc_id, [name]).get(name)
            if twin:
                return twin.id
        raise SlipwayError(
            f"Cannot create the group {name}: {vpc_id} has one whose name differs only in letter case. "
            "Spell the name as it does, or choose another."
        ) from error
    return str(created["GroupId"])


def tag_group(aws: Aws, group_id: str, tags: Mapping[str, str]) -> None:
    aws.eventually(_NOT_VISIBLE, "ec2", "create_tags", Resources=[group_id], Tags=tag_list(tags))


def default_rules(aws: Aws, group_ids: Collection[str]) -> dict[tuple[str, str], RuleSet]:
    """Return the egress rules that AWS gave to groups that were just created, once they show."""
    sets: dict[tuple[str, str], RuleSet] = {}
    for _ in aws.attempts():
        sets = rule_sets(aws, group_ids)
        if all((group_id, "egress") in sets for group_id in group_ids):
            break
    return sets


def grant(aws: Aws, plan: RulePlan, tags: Mapping[str, str], new_ids: Collection[str]) -> None:
    missing = plan.grants
    involves_new = plan.group_id in new_ids or any(permission.peer in new_ids for permission in missing)
    call = aws.eventually if involves_new else aws.briefly
    duplicate = None
    for _ in aws.attempts():
        if duplicate:
            have = _current(aws, plan)
            missing = {permission: rule for permission, rule in missing.items() if permission not in have}
        if not missing:
            return
        try:
            call(
                _NOT_VISIBLE,
                "ec2",
                f"authorize_security_group_{plan.direction}",
                GroupId=plan.group_id,
                IpPermissions=[permission.to_grant(rule.description) for permission, rule in missing.items()],
                TagSpecifications=tag_specifications("security-group-rule", tags),
            )
        except AwsError as error:
            if error.code != "InvalidPermission.Duplicate":
                raise
            duplicate = error
        else:
            return
    if duplicate:
        raise duplicate


def describe(aws: Aws, plan: RulePlan) -> None:
    updates = [
        {
            "SecurityGroupRuleId": plan.have[permission].id,
            "SecurityGroupRule": permission.to_modify(rule.description or ""),
        }
        for permission, rule in plan.descriptions.items()
    ]
    if updates:
        aws.briefly(
            _NOT_VISIBLE, "ec2", "modify_security_group_rules", GroupId=plan.group_id, SecurityGroupRules=updates
        )


def revoke(aws: Aws, plan: RulePlan) -> None:
    try:
        _revoke(aws, plan, plan.revokes)
    except AwsError as error:
        if error.code not in ("InvalidPermission.NotFound", "InvalidSecurityGroupRuleId.NotFound"):
            raise
        remaining = {rule.id for rule in _current(aws, plan).values()}
        _revoke(aws, plan, [permission for permission in plan.revokes if plan.have[permission].id in remaining])


def _revoke(aws: Aws, plan: RulePlan, permissions: list[Permission]) -> None:
    if permissions:
        operation = f"revoke_security_group_{plan.direction}"
        rule_ids = [plan.have[permission].id for permission in permissions]
        aws.eventually(_NOT_VISIBLE, "ec2", operation, GroupId=plan.group_id, SecurityGroupRuleIds=rule_ids)


def _current(aws: Aws, plan: RulePlan) -> RuleSet:
    return rule_sets(aws, [plan.group_id]).get((plan.group_id, plan.direction), {})
