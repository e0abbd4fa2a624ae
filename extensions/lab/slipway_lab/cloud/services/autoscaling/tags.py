"""The tags of Auto Scaling groups, and the filters that select by them."""

from ...calls import Call, rule
from ...errors import require
from ...messages import Json
from .records import Group, Groups, named

_MAXIMUM_TAGS = 50
_TAG_FILTERS = {
    "auto-scaling-group": "ResourceId",
    "key": "Key",
    "value": "Value",
    "propagate-at-launch": "PropagateAtLaunch",
}


def put_tags(group: Group, given: list[Json]) -> None:
    tags = group.tags | {tag["Key"]: {"Value": "", "PropagateAtLaunch": True} | tag for tag in given}
    require(not any(key.startswith("aws:") for key in tags), "ValidationError", "Keys that start aws: are reserved.")
    require(len(tags) <= _MAXIMUM_TAGS, "LimitExceeded", f"A group has at most {_MAXIMUM_TAGS} tags.")
    group.tags = tags


def described_tags(group: Group) -> list[Json]:
    return [tag | {"ResourceId": group.name, "ResourceType": "auto-scaling-group"} for tag in group.tags.values()]


def matches(group: Group, filters: list[Json]) -> bool:
    return all(not _values(group, each["Name"]).isdisjoint(each.get("Values", [])) for each in filters)


def _values(group: Group, name: str) -> set[str]:
    if name.startswith("tag:"):
        return {tag["Value"] for key, tag in group.tags.items() if key == name.removeprefix("tag:")}
    require(name in ("tag-key", "tag-value"), "ValidationError", f"There is no filter {name}.")
    return {tag["Key" if name == "tag-key" else "Value"] for tag in group.tags.values()}


@rule("autoscaling", "CreateOrUpdateTags")
def create_or_update_tags(call: Call) -> Json:
    for tag in call.params["Tags"]:
        require(tag.get("ResourceType") == "auto-scaling-group", "ValidationError", "A tag needs its ResourceType.")
        require("PropagateAtLaunch" in tag, "ValidationError", "A tag needs PropagateAtLaunch.")
    for tag in call.params["Tags"]:
        put_tags(named(call.region, tag.get("ResourceId", "")), [tag])
    return {}


@rule("autoscaling", "DeleteTags")
def delete_tags(call: Call) -> Json:
    for tag in call.params["Tags"]:
        named(call.region, tag.get("ResourceId", "")).tags.pop(tag["Key"], None)
    return {}


@rule("autoscaling", "DescribeTags")
def describe_tags(call: Call) -> Json:
    tags = [tag for group in call.region.state(Groups).values() for tag in described_tags(group)]
    for each in call.params.get("Filters", []):
        require(each["Name"] in _TAG_FILTERS, "ValidationError", f"There is no filter {each['Name']}.")
        values = ((tag, tag[_TAG_FILTERS[each["Name"]]]) for tag in tags)
        tags = [
            tag for tag, value in values if (str(value).lower() if isinstance(value, bool) else value) in each["Values"]
        ]
    return {"Tags": tags}
