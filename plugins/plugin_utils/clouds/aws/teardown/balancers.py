"""Balancers and target groups: the cluster's own, and those that Kubernetes made for Services and Ingresses."""

from __future__ import annotations

from functools import partial

from .....module_utils.aws.batches import batched
from .....module_utils.aws.load_balancers.network_api import PAGE_SIZE
from .....module_utils.aws.session import AwsError, Json
from .....module_utils.aws.tags import tag_dict
from ....provider.removal import Removal
from .account import Account

_TAGGED_PER_CALL = 20
_PROTECTION = "deletion_protection.enabled"


def classic_balancers(account: Account) -> list[Json]:
    listed = account.aws.pages("elb", "describe_load_balancers", "LoadBalancerDescriptions", PageSize=PAGE_SIZE)
    return _own(account, "elb", {one["LoadBalancerName"]: one for one in listed})


def other_balancers(account: Account) -> list[Json]:
    listed = account.aws.pages("elbv2", "describe_load_balancers", "LoadBalancers", PageSize=PAGE_SIZE)
    return _own(account, "elbv2", {one["LoadBalancerArn"]: one for one in listed})


def balancers(account: Account) -> list[Removal]:
    def removal(one: Json, service: str, key: str, kind: str) -> Removal:
        delete = partial(account.delete, service, "delete_load_balancer", **{key: one[key]})
        return Removal(
            "load_balancer", f"{one['LoadBalancerName']} ({kind})", delete, partial(_protection, account, one)
        )

    return [
        *(removal(one, "elb", "LoadBalancerName", "classic") for one in classic_balancers(account)),
        *(removal(one, "elbv2", "LoadBalancerArn", one["Type"]) for one in other_balancers(account)),
    ]


def _protection(account: Account, balancer: Json) -> list[str]:
    """A Classic balancer has none."""
    if "LoadBalancerArn" not in balancer:
        return []
    answer = account.ask("elbv2", "describe_load_balancer_attributes", LoadBalancerArn=balancer["LoadBalancerArn"])
    if {"Key": _PROTECTION, "Value": "true"} not in answer.get("Attributes", []):
        return []
    return [f"The load balancer {balancer['LoadBalancerName']} has deletion protection. Set {_PROTECTION} to false."]


def own_target_groups(account: Account) -> list[Json]:
    listed = account.aws.pages("elbv2", "describe_target_groups", "TargetGroups", PageSize=PAGE_SIZE)
    return _own(account, "elbv2", {group["TargetGroupArn"]: group for group in listed})


def target_groups(account: Account) -> list[Removal]:
    delete = partial(account.delete, "elbv2", "delete_target_group")
    return [
        Removal("target_group", group["TargetGroupName"], partial(delete, TargetGroupArn=group["TargetGroupArn"]))
        for group in own_target_groups(account)
    ]


def _own(account: Account, service: str, listed: dict[str, Json]) -> list[Json]:
    key = "LoadBalancerName" if service == "elb" else "ResourceArn"

    def tagged(names: list[str]) -> list[Json]:
        try:
            return list(account.aws.call(service, "describe_tags", **{f"{key}s": names})["TagDescriptions"])
        except AwsError as error:
            if not error.code.endswith("NotFound"):
                raise
            # One that has gone since it was listed fails the call for all.
            return [one for name in names for one in tagged([name])] if len(names) > 1 else []

    found = (one for batch in batched(listed, _TAGGED_PER_CALL) for one in tagged(batch))
    return [listed[one[key]] for one in found if account.owns(tag_dict(one.get("Tags")))]
