"""The cluster's security groups, and the rules that it has put in other people's."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from .....module_utils.aws.batches import FILTER_VALUES, batched
from .....module_utils.aws.ownership import OWNER_TAG
from .....module_utils.aws.session import Json
from ....core.waiting import each
from ....provider.removal import Removal
from ..live.ec2 import tags_of
from .account import Account, title_of

ADOPTED_TAG = "slipway:adopted"


def own_groups(account: Account) -> dict[str, Json]:
    return {group["GroupId"]: group for group in account.every("security_group") if account.owns(tags_of(group))}


def lent_groups(account: Account, named: list[str]) -> list[str]:
    """Return the ids of other people's groups that the cluster uses: those `named`, and those tagged as shared."""
    return sorted({*named, *(group["GroupId"] for group in account.tagged("security_group", "shared"))})


def named_groups(group: Json) -> set[str]:
    """Return the ids of the other groups that a group's rules name."""
    rules = (*group.get("IpPermissions", []), *group.get("IpPermissionsEgress", []))
    return {peer.get("GroupId", "") for rule in rules for peer in rule.get("UserIdGroupPairs", [])} - {group["GroupId"]}


def tagged_rules_in_shared_groups(account: Account) -> list[Removal]:
    ours = own_groups(account)
    return [_removal(account, rule) for rule in _tagged_rules(account) if rule["GroupId"] not in ours]


def untagged_rules_in_shared_groups(account: Account, named: list[str]) -> list[Removal]:
    """Kubernetes does not tag its rules, but they admit a group that goes with the cluster."""
    ours = own_groups(account)
    return [
        _removal(account, rule)
        for rule in _rules_of(account, [key for key in lent_groups(account, named) if key not in ours])
        if _peer(rule) in ours and tags_of(rule).get(OWNER_TAG) != account.cluster.name
    ]


def rules_made_by_slipway(account: Account) -> list[Removal]:
    """Leave out the rules of kOps' that an adoption has tagged as Slipway's."""
    return [_removal(account, rule) for rule in _tagged_rules(account) if ADOPTED_TAG not in tags_of(rule)]


def groups(account: Account) -> list[Removal]:
    by_title = {title_of("security_group", group): group for group in own_groups(account).values()}

    def remove_all(titles: list[str]) -> None:
        _delete_groups(account, [by_title[title] for title in titles])

    return [Removal("security_group", title, partial(remove_all, [title]), remove_all=remove_all) for title in by_title]


def _delete_groups(account: Account, listed: list[Json]) -> None:
    """A group can go once no other names it. Its rules go with it, so they are revoked only to break a circle."""
    by_id = {group["GroupId"]: group for group in listed}
    peers = {group_id: named_groups(group) for group_id, group in by_id.items()}
    while peers:
        if free := peers.keys() - set().union(*peers.values()):
            each(lambda group_id: account.delete("ec2", "delete_security_group", GroupId=group_id), sorted(free))
            peers = {key: named for key, named in peers.items() if key not in free}
        else:
            holder = max(peers, key=lambda key: len(peers[key] & peers.keys()))
            _revoke_naming(account, by_id[holder], peers[holder] & peers.keys())
            peers[holder] = set()


def _revoke_naming(account: Account, group: Json, peers: set[str]) -> None:
    for direction, key in (("ingress", "IpPermissions"), ("egress", "IpPermissionsEgress")):
        permissions = [
            dict(_traffic(rule), UserIdGroupPairs=[{"GroupId": peer["GroupId"]}])
            for rule in group.get(key, [])
            for peer in rule.get("UserIdGroupPairs", [])
            if peer.get("GroupId") in peers
        ]
        if permissions:
            operation = f"revoke_security_group_{direction}"
            account.delete("ec2", operation, GroupId=group["GroupId"], IpPermissions=permissions)


def _traffic(rule: Json) -> Json:
    return {key: rule[key] for key in ("IpProtocol", "FromPort", "ToPort") if key in rule}


def _tagged_rules(account: Account) -> list[Json]:
    return account.find("security_group_rule", {f"tag:{OWNER_TAG}": account.cluster.name})


def _removal(account: Account, rule: Json) -> Removal:
    title = f"{rule['SecurityGroupRuleId']} in {rule['GroupId']}"
    return Removal("security_group_rule", title, partial(_revoke, account, [rule]))


def _rules_of(account: Account, group_ids: list[str]) -> Iterator[Json]:
    for batch in batched(group_ids, FILTER_VALUES):
        yield from account.find("security_group_rule", {"group-id": batch})


def _peer(rule: Json) -> str:
    return str(rule.get("ReferencedGroupInfo", {}).get("GroupId", ""))


def _revoke(account: Account, rules: list[Json]) -> None:
    ids = defaultdict(list)
    for rule in rules:
        ids[rule["GroupId"], "egress" if rule["IsEgress"] else "ingress"].append(rule["SecurityGroupRuleId"])
    for (group_id, direction), rule_ids in ids.items():
        account.delete("ec2", f"revoke_security_group_{direction}", GroupId=group_id, SecurityGroupRuleIds=rule_ids)
