"""What holds for every EC2 call: dry runs, client tokens, tags and filters."""

import copy
from dataclasses import replace
from functools import partial

from ...calls import Call, Rule, rule, service_rule
from ...errors import AwsError, require
from ...messages import Json
from . import filters, inventory, stand_ins

_MAXIMUM_TAGS = 50


class _Replies(dict[tuple[str, str], tuple[Json, Json]]):
    """By action and client token: the parameters, and the result that they had."""


@service_rule("ec2")
def answer_any(call: Call, answer: Rule) -> Json:
    _check_tags(inventory.requested_tags(call.params))
    if call.params.get("DryRun"):
        raise AwsError("DryRunOperation", "The request would have succeeded, but DryRun is set.", 412)
    if call.action.startswith("Describe"):
        # moto takes a repeated id for a missing one.
        unique = {name: list(dict.fromkeys(ids)) for name, ids in call.params.items() if name.endswith("Ids")}
        filtered = partial(filters.answer_filtered, answer=answer)
        return stand_ins.hidden_from_data_plane(replace(call, params=call.params | unique), filtered)
    call.wakes_nobody = stand_ins.routes_a_stand_in(call)
    if "ClientToken" not in call.params:
        return answer(call)
    replies, key = call.region.state(_Replies), (call.action, call.params["ClientToken"])
    if key not in replies:
        replies[key] = (copy.deepcopy(call.params), answer(call))
    else:
        require(replies[key][0] == call.params, "IdempotentParameterMismatch", "The token had other parameters.")
    return replies[key][1]


def _check_tags(tags: list[Json]) -> None:
    for tag in tags:
        key = tag["Key"]
        require(not key.lower().startswith("aws:"), "InvalidParameterValue", f"The tag key {key} is reserved for AWS.")
        require(0 < len(key) <= 128, "InvalidParameterValue", "A tag's key has 1 to 128 characters.")
        require(
            len(tag.get("Value", "")) <= 256, "InvalidParameterValue", f"The value of {key} is over 256 characters."
        )


def check_tag_count(tags: dict[str, str]) -> None:
    count = sum(not key.startswith("aws:") for key in tags)
    require(count <= _MAXIMUM_TAGS, "TagLimitExceeded", f"A resource has at most {_MAXIMUM_TAGS} tags.")


def _tagged_resources(call: Call) -> list[str]:
    # moto refuses ids that are not hexadecimal, such as the invented ones of many manifests.
    for resource_id in filter(inventory.is_known_kind, call.params["Resources"]):
        inventory.get(call.region, inventory.prefix_of(resource_id), resource_id)
    return list(call.params["Resources"])


@rule("ec2", "CreateTags")
def create_tags(call: Call) -> Json:
    call.ec2.create_tags(_tagged_resources(call), inventory.tag_map(call.params["Tags"]))
    return {}


@rule("ec2", "DeleteTags")
def delete_tags(call: Call) -> Json:
    for resource_id in _tagged_resources(call):
        own = [{"Key": key} for key in call.ec2.tags[resource_id] if not key.startswith("aws:")]
        call.ec2.delete_tags([resource_id], {tag["Key"]: tag.get("Value") for tag in call.params.get("Tags", own)})
    return {}
