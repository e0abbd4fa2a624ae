"""Finding the cluster's queue, and going without one that nobody asked for and that cannot be had."""

from contextlib import suppress

from .....module_utils.aws.session import Aws, AwsError, Json
from ....core import references
from ....core.findings import Findings
from ....core.references import Values
from ....core.settings import Settings
from ....model.plan import Plan
from ....prover.world import UnseenError
from ..addons.interruptions import queue_arn, rule_arn
from ..live.ec2 import KINDS, Owned
from ..live.identities import operator_may, permission
from ..live.queue import LiveQueue, read_queue, shows_queue
from ..live.reader import Reader
from ..manifest.addons import HANDLER, QUEUE_MODE
from ..model.queue_fallback import without_default_queue
from ..model.resources import aws_resources

FIELD = f"spec.{HANDLER}"
CODE = "no-queue"
_POLICY = "The operator's policy in the manual has all that the queue needs."


def discover_queue(
    aws: Aws,
    plan: Plan,
    groups: list[Json],
    owned: Owned,
    values: Values,
    settings: Settings,
    findings: Findings,
    *,
    outline: bool,
) -> tuple[Plan, LiveQueue | None]:
    """Return the Plan to go on with, and what exists. With None, the queue and its rules are left as they are."""
    has_queue = shows_queue(plan.cluster, groups)
    if not (has_queue or aws_resources(plan).queue):
        return plan, None
    fallback = None if has_queue else without_default_queue(plan, settings)
    read = Reader(aws)
    cause = "" if has_queue else _denied_write(read, plan, values)
    if fallback and not cause:
        cause = _lacking_right(read, plan, values) or _broken_hop(read, plan, fallback, owned, values, settings)
    if not cause:
        try:
            return plan, read_queue(aws, plan.cluster, values[references.ACCOUNT], outline=outline)
        except AwsError as error:
            if not (error.denied or error.unreachable):
                raise
            cause = f"{error} {_POLICY}" if error.denied else str(error)
    if fallback:
        key = QUEUE_MODE if HANDLER in fallback.cluster.addons.chosen else "enabled"
        outcome = "The termination handler gets no queue, so nodes are not drained when Auto Scaling ends them."
        findings.warning(CODE, FIELD, f"{outcome} {cause} To go without, set {FIELD}.{key} to false.")
    elif has_queue:
        findings.warning("unseen", FIELD, f"The queue of interruptions and its rules are left as they are. {cause}")
    else:
        findings.error(CODE, FIELD, f"The queue of interruptions cannot be made. {cause}")
    return fallback or plan, None


def _denied_write(read: Reader, plan: Plan, values: Values) -> str:
    """Neither SQS nor EventBridge has a dry run, so IAM's simulator is asked."""
    cluster = plan.cluster
    writes = {"sqs:CreateQueue": queue_arn(cluster), "events:PutRule": rule_arn(cluster, "InstanceStateChange")}
    with suppress(UnseenError):
        denied = [action for action, arn in writes.items() if not operator_may(read, action, values.resolve(arn))]
        # An operator who only plans is shown what one who may build would get.
        if denied and operator_may(read, "autoscaling:CreateAutoScalingGroup", "*"):
            return f"The operator may not call {' or '.join(denied)}. {_POLICY}"
    return ""


def _lacking_right(read: Reader, plan: Plan, values: Values) -> str:
    """Slipway gives the handler its rights, unless it runs under an instance profile of the user's."""
    cluster = plan.cluster
    own = () if cluster.addons.have_own_roles else (group.instance_profile for group in cluster.control_plane)
    for profile in sorted(set(filter(None, own))):
        with suppress(UnseenError):
            role, allowed = permission(read, profile, "sqs:ReceiveMessage", values.resolve(queue_arn(cluster)))
            if not allowed:
                return f"The role {role} may not read the queue. Give it the handler's statements."
    return ""


def _broken_hop(read: Reader, plan: Plan, fallback: Plan, owned: Owned, values: Values, settings: Settings) -> str:
    """Say where a call breaks that only the queue's reader makes. Routes of Slipway's own making lead to AWS."""
    if not any(subnet.routed_by_others for group in plan.cluster.groups for subnet in group.subnets):
        return ""
    # The prover is large, and each task pays for its imports.
    from ....model.claims import build_claims
    from ....prover.walk import prove
    from ..live.snapshot import lasting_world
    from ..model.planned_world import planned_world

    resources = aws_resources(plan)
    values = Values(values)
    for resource in (resources.vpc, *resources.subnets):
        if live := owned.get(resource.kind, resource.name):
            values.setdefault(resource.id, live[KINDS[resource.kind].id_key])
    added = {call.name for call in plan.outbound} - {call.name for call in fallback.outbound} - {*settings.ignore_flows}
    world = planned_world(plan, values, lasting_world(read, plan, values), None)
    proofs = (prove(world, claim) for claim in build_claims(plan, values) if claim.name in added)
    return next((f"{hop.reason} {hop.fix}" for proof in proofs for hop in proof.hops if hop.failed), "")
