"""The Network balancer's calls that balancers, listeners and target groups have in common."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..batches import batched
from ..errors import ignoring
from ..placeholders import is_placeholder
from ..problems import suggestion
from ..session import Aws, Json
from ..tags import tag_dict, tag_list
from .model import Attributes
from .plan import BalancerPlan

_NOT_VISIBLE = ("LoadBalancerNotFound", "TargetGroupNotFound", "ListenerNotFound")
_TAGGED_PER_CALL = 20
PAGE_SIZE = 400


def write(aws: Aws, operation: str, **params: Any) -> Json:
    """Every ARN that is written to was just read or created, so "not found" can only mean "not yet"."""
    return aws.eventually(_NOT_VISIBLE, "elbv2", operation, **params)


def delete(aws: Aws, operation: str, **params: Any) -> None:
    with ignoring(*_NOT_VISIBLE):
        # A target group counts as in use for a moment after its listener has let go.
        aws.eventually("ResourceInUse", "elbv2", operation, **params)


def read_tags(aws: Aws, arns: Iterable[str]) -> dict[str, dict[str, str]]:
    return {
        tagged["ResourceArn"]: tag_dict(tagged.get("Tags"))
        for batch in batched(arns, _TAGGED_PER_CALL)
        for tagged in aws.call("elbv2", "describe_tags", ResourceArns=batch)["TagDescriptions"]
    }


def ssl_policy_exists(aws: Aws, name: str) -> bool:
    with ignoring("SSLPolicyNotFound"):
        return bool(aws.call("elbv2", "describe_ssl_policies", Names=[name])["SslPolicies"])
    return False


def plan_tags(plan: BalancerPlan, kind: str, name: str, arn: str, have: Json, want: Mapping[str, str]) -> None:
    tags = plan.retag(kind, name, have, want)
    if tags:
        plan.defer(write, plan.aws, "add_tags", ResourceArns=[arn], Tags=tag_list(tags))


def plan_attributes(plan: BalancerPlan, kind: str, name: str, wanted: Attributes, arn: Callable[[], str]) -> None:
    """Plan the attributes of a load_balancer, target_group or listener. `arn` gives a placeholder until it exists."""
    if not wanted:
        return
    aws = plan.aws
    shape = kind.title().replace("_", "")
    have = {}
    if not is_placeholder(arn()):
        have = tag_dict(aws.call("elbv2", f"describe_{kind}_attributes", **{f"{shape}Arn": arn()})["Attributes"])
    want = {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in wanted.items()}
    known = _documented_keys(aws, shape)
    for key in want:
        if known and key not in known and key not in have:
            hint = suggestion(key, known) or " If it is a new one, upgrade botocore."
            plan.reject([f"there is no attribute {key}.{hint}"], kind, name)
    if plan.update_entries(kind, name, "attributes", have, want):
        # Some attributes are only valid together, such as those of access logs, so all the wanted ones are sent.
        attributes = [{"Key": key, "Value": value} for key, value in want.items()]
        plan.defer(lambda: write(aws, f"modify_{kind}_attributes", Attributes=attributes, **{f"{shape}Arn": arn()}))


def _documented_keys(aws: Aws, shape: str) -> set[str]:
    """Take the keys from the SDK's description of the API, so that new ones come with its upgrades."""
    key = aws.client("elbv2").meta.service_model.shape_for(f"{shape}Attribute").members["Key"]
    return set(re.findall(r"\b[a-z]\w*(?:\.\w+)+", key.documentation))
