"""Reading the cluster's queue and its rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from .....module_utils.aws.session import Aws, Json
from .....module_utils.aws.tags import tag_dict
from ....core.references import ACCOUNT, Values
from ....core.waiting import each
from ....manifest.spec import Cluster
from ..addons.interruptions import EVENTS, queue_name, queue_url, rule_name
from ..connection import tolerating
from ..model.queue import queue_marks

NO_QUEUE = ("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist")
NO_RULE = "ResourceNotFoundException"


@dataclass(frozen=True)
class LiveRule:
    description: Json
    tags: dict[str, str]
    # None in an outline.
    targets: list[Json] | None


@dataclass(frozen=True)
class LiveQueue:
    """What has the names of the cluster's queue and rules, whoever owns it."""

    name: str
    url: str
    exists: bool
    # None in an outline.
    attributes: dict[str, str] | None
    tags: dict[str, str]
    rules: dict[str, LiveRule]


def shows_queue(cluster: Cluster, groups: Iterable[Json]) -> bool:
    return not queue_marks(cluster).isdisjoint(key for group in groups for key in tag_dict(group.get("Tags")))


def read_queue(aws: Aws, cluster: Cluster, account: str, *, outline: bool = False) -> LiveQueue:
    """An outline tells only what exists, and whose it is."""
    # EventBridge is asked first: SQS may tell a caller with no rights that the queue does not exist.
    listed = aws.pages("events", "list_rules", "Rules", NamePrefix=rule_name(cluster, ""))
    names = {rule_name(cluster, event) for event in EVENTS}
    found = each(partial(_read_rule, aws, outline), [rule for rule in listed if rule["Name"] in names])
    rules = {rule.description["Name"]: rule for rule in found if rule}
    url = Values({ACCOUNT: account}).resolve(queue_url(cluster))
    with tolerating(*NO_QUEUE):
        tags = aws.call("sqs", "list_queue_tags", QueueUrl=url).get("Tags", {})
        attributes = None
        if not outline:
            attributes = aws.call("sqs", "get_queue_attributes", QueueUrl=url, AttributeNames=["All"])["Attributes"]
        return LiveQueue(queue_name(cluster), url, True, attributes, tags, rules)
    return LiveQueue(queue_name(cluster), url, False, None, {}, rules)


def read_targets(aws: Aws, rule: str) -> list[Json]:
    return aws.pages("events", "list_targets_by_rule", "Targets", Rule=rule)


def _read_rule(aws: Aws, outline: bool, description: Json) -> LiveRule | None:
    with tolerating(NO_RULE):
        tags = aws.call("events", "list_tags_for_resource", ResourceARN=description["Arn"]).get("Tags")
        return LiveRule(description, tag_dict(tags), None if outline else read_targets(aws, description["Name"]))
    return None
