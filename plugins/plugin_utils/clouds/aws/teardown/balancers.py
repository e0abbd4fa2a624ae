"""Balancers and target groups: the cluster's own, and those that Kubernetes made for Services and Ingresses."""

from functools import partial

from .....module_utils.aws.batches import batched
from .....module_utils.aws.load_balancers.network_api import PAGE_SIZE
from .....module_utils.aws.session import AwsError, Json
from .....module_utils.aws.tags import tag_dict
from ....provider.removal import Removal
from .account import Account

_TAGGED_PER_CALL = 20
_PROTECTION = "deletion_protection.enabled"


def all_classic(account: Account) -> list[Json]:
    return account.aws.pages("elb", "describe_load_balancers", "LoadBalancerDescriptions", PageSize=PAGE_SIZE)


def all_others(account: Account) -> list[Json]:
    return account.aws.pages("elbv2", "describe_load_balancers", "LoadBalancers", PageSize=PAGE_SIZE)


def classic_balancers(account: Account) -> list[Json]:
    return _own(account, "elb", {live["LoadBalancerName"]: live for live in all_classic(account)})


def other_balancers(account: Account) -> list[Json]:
    return _own(account, "elbv2", {live["LoadBalancerArn"]: live for live in all_others(account)})


def balancers(account: Account) -> list[Removal]:
    def removal(live: Json, service: str, key: str, kind: str) -> Removal:
        delete = partial(account.delete, service, "delete_load_balancer", **{key: live[key]})
        title = f"{live['LoadBalancerName']} ({kind})"
        return Removal("load_balancer", title, delete, partial(_protection, account, live))

    return [
        *(removal(live, "elb", "LoadBalancerName", "classic") for live in classic_balancers(account)),
        *(removal(live, "elbv2", "LoadBalancerArn", live["Type"]) for live in other_balancers(account)),
    ]


def _protection(account: Account, balancer: Json) -> list[str]:
    """Report deletion protection, which a Classic balancer cannot have."""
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
            return [entry for name in names for entry in tagged([name])] if len(names) > 1 else []

    descriptions = (entry for batch in batched(listed, _TAGGED_PER_CALL) for entry in tagged(batch))
    return [listed[entry[key]] for entry in descriptions if account.owns(tag_dict(entry.get("Tags")))]
