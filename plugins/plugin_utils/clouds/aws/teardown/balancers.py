"""Balancers and target groups: the cluster's own, and those that Kubernetes made for Services and Ingresses."""

from collections.abc import Callable
from functools import partial

from .....module_utils.aws.load_balancers.classic import all_classic
from .....module_utils.aws.load_balancers.network import all_balancers
from .....module_utils.aws.load_balancers.network_api import PROTECTION, all_target_groups, is_protected
from .....module_utils.aws.load_balancers.tagging import surviving_tags
from .....module_utils.aws.session import Json
from .....module_utils.aws.tags import tag_dict
from ....provider.removal import Removal
from .account import Account


def classic_balancers(account: Account) -> list[Json]:
    return _own(account, "elb", {live["LoadBalancerName"]: live for live in all_classic(account.aws)})


def other_balancers(account: Account) -> list[Json]:
    return _own(account, "elbv2", {live["LoadBalancerArn"]: live for live in all_balancers(account.aws)})


def balancers(account: Account, protected: Callable[[str], bool]) -> list[Removal]:
    def removal(live: Json, service: str, key: str, kind: str) -> Removal:
        delete = partial(account.delete, service, "delete_load_balancer", **{key: live[key]})
        title = f"{live['LoadBalancerName']} ({kind})"
        return Removal("load_balancer", title, delete, partial(_protection, live, protected))

    return [
        *(removal(live, "elb", "LoadBalancerName", "classic") for live in classic_balancers(account)),
        *(removal(live, "elbv2", "LoadBalancerArn", live["Type"]) for live in other_balancers(account)),
    ]


def has_protection(account: Account, arn: str) -> bool:
    answer = account.ask("elbv2", "describe_load_balancer_attributes", LoadBalancerArn=arn)
    return is_protected(tag_dict(answer.get("Attributes")))


def _protection(balancer: Json, protected: Callable[[str], bool]) -> list[str]:
    """Report deletion protection, which a Classic balancer cannot have."""
    if "LoadBalancerArn" not in balancer or not protected(balancer["LoadBalancerArn"]):
        return []
    return [f"The load balancer {balancer['LoadBalancerName']} has deletion protection. Set {PROTECTION} to false."]


def own_target_groups(account: Account) -> list[Json]:
    listed = all_target_groups(account.aws).values()
    return _own(account, "elbv2", {group["TargetGroupArn"]: group for group in listed})


def target_groups(account: Account) -> list[Removal]:
    delete = partial(account.delete, "elbv2", "delete_target_group")
    return [
        Removal("target_group", group["TargetGroupName"], partial(delete, TargetGroupArn=group["TargetGroupArn"]))
        for group in own_target_groups(account)
    ]


def _own(account: Account, service: str, listed: dict[str, Json]) -> list[Json]:
    unknown = [key for key in listed if key not in account.known_own]
    tagged = surviving_tags(account.aws, service, unknown)
    account.known_own.update(key for key, tags in tagged.items() if account.owns(tags))
    return [live for key, live in listed.items() if key in account.known_own]
