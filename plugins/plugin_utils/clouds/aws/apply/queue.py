"""The queue of interruptions, and its rules."""

import json
from functools import partial
from typing import Any

from .....module_utils.aws.errors import refusal
from .....module_utils.aws.session import Aws, AwsError
from .....module_utils.aws.tags import tag_list
from .....module_utils.common import tags
from .....module_utils.common.changes import differing
from ..connection import tolerating
from ..live.queue import NO_QUEUE, NO_RULE, LiveQueue, LiveRule, read_targets
from ..model.queue import HOLD_SECONDS, TARGET_ID, Queue, Rule
from ..model.resources import aws_resources
from .context import AwsContext
from .iam import require_own

QUEUE = "queue"
RULE = "event_rule"
HAS_TARGETS = "has targets"


def ensure_queue(context: AwsContext, live: LiveQueue) -> None:
    """Make what is planned, and remove the cluster's own that is not."""
    queue = aws_resources(context.plan).queue
    ownership = tags.ownership(context.plan.cluster.name)
    unplanned = dict(live.rules)
    if queue:
        (_update_queue if live.exists else _create_queue)(context, queue, live)
        for rule in queue.rules:
            _ensure_rule(context, queue, rule, unplanned.pop(rule.name, None))
    for name, found in unplanned.items():
        if found.tags.get(ownership) == "owned" and context.deletes(RULE, name):
            delete_rule(context.aws, found)
    if not queue and live.tags.get(ownership) == "owned" and context.deletes(QUEUE, live.name):
        delete_queue(context.aws, live)


def delete_rule(aws: Aws, rule: LiveRule) -> None:
    name = rule.description["Name"]
    remove_targets = partial(aws.call, "events", "remove_targets", Rule=name)
    with tolerating(NO_RULE):
        # As a rule it has no other target, so they are listed only if it has.
        remove_targets(Ids=[TARGET_ID])
        try:
            aws.call("events", "delete_rule", Name=name)
        except AwsError as error:
            if not error.matches(HAS_TARGETS):
                raise
            if others := [target["Id"] for target in read_targets(aws, name)]:
                remove_targets(Ids=others)
            aws.briefly(HAS_TARGETS, "events", "delete_rule", Name=name)


def delete_queue(aws: Aws, live: LiveQueue) -> None:
    with tolerating(*NO_QUEUE):
        aws.call("sqs", "delete_queue", QueueUrl=live.url)


def _attributes(context: AwsContext, queue: Queue) -> dict[str, str]:
    return {"MessageRetentionPeriod": str(HOLD_SECONDS), "Policy": _canonical(context.values.resolve(queue.policy))}


def _canonical(document: Any) -> str:
    """AWS gives a document's lists back in any order."""

    def in_order(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: in_order(item) for key, item in value.items()}
        return sorted(map(in_order, value), key=str) if isinstance(value, list) else value

    return json.dumps(in_order(document), sort_keys=True)


def _create_queue(context: AwsContext, queue: Queue, __: LiveQueue) -> None:
    if context.creates(QUEUE, queue.name):
        request = {"QueueName": queue.name, "Attributes": _attributes(context, queue), "tags": queue.tags}
        # SQS keeps a deleted queue's name for a minute.
        too_soon = ("AWS.SimpleQueueService.QueueDeletedRecently", "QueueDeletedRecently")
        context.aws.eventually(too_soon, "sqs", "create_queue", **request)


def _update_queue(context: AwsContext, queue: Queue, live: LiveQueue) -> None:
    require_own(context, f"queue {queue.name}", live.tags)
    if live.attributes is not None:
        have = live.attributes | {"Policy": _canonical(json.loads(live.attributes.get("Policy") or "{}"))}
        want = _attributes(context, queue)
        if context.updates(QUEUE, queue.name, have, want):
            context.aws.call("sqs", "set_queue_attributes", QueueUrl=live.url, Attributes=want)
    if (lacking := differing(live.tags, queue.tags)) and context.updates(QUEUE, queue.name, {}, {"tags": lacking}):
        context.aws.call("sqs", "tag_queue", QueueUrl=live.url, Tags=lacking)


def _ensure_rule(context: AwsContext, queue: Queue, rule: Rule, live: LiveRule | None) -> None:
    want = {"EventPattern": _canonical(rule.pattern), "State": "ENABLED"}
    target = {"Id": TARGET_ID, "Arn": context.values.resolve(queue.arn)}
    if live is None:
        if context.creates(RULE, rule.name):
            context.aws.call("events", "put_rule", Name=rule.name, Tags=tag_list(rule.tags), **want)
            _put_target(context, rule, target)
        return
    require_own(context, f"EventBridge rule {rule.name}", live.tags)
    have = live.description | {"EventPattern": _canonical(json.loads(live.description.get("EventPattern") or "{}"))}
    if context.updates(RULE, rule.name, have, want):
        context.aws.call("events", "put_rule", Name=rule.name, **want)
    if (lacking := differing(live.tags, rule.tags)) and context.updates(RULE, rule.name, {}, {"tags": lacking}):
        context.aws.call("events", "tag_resource", ResourceARN=have["Arn"], Tags=tag_list(lacking))
    if live.targets is None:
        return
    # Under kOps' Terraform files the target has a random id. Targets that lead elsewhere are the user's.
    to_queue = [found for found in live.targets if found["Arn"] == target["Arn"]]
    if context.updates(RULE, rule.name, {"Targets": to_queue}, {"Targets": [target]}):
        _put_target(context, rule, target)
        if doubles := [found["Id"] for found in to_queue if found["Id"] != TARGET_ID]:
            context.aws.call("events", "remove_targets", Rule=rule.name, Ids=doubles)


def _put_target(context: AwsContext, rule: Rule, target: dict[str, str]) -> None:
    answer = context.aws.eventually(NO_RULE, "events", "put_targets", Rule=rule.name, Targets=[target])
    # The call succeeds, and lists what it has refused.
    for failed in answer.get("FailedEntries", []):
        error = {"Code": failed.get("ErrorCode"), "Message": failed.get("ErrorMessage")}
        raise refusal("events:PutTargets", {"Error": error})
