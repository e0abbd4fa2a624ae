"""An instance in a warm pool gets ready, and joins only once Auto Scaling puts it into service."""

from functools import partial

from ....common.contract.node_config import WarmPoolConfig
from ....common.errors import SlipwayError
from ...nodeup.boot import Node
from .metadata import Metadata
from .query import QueryClient, QueryError

API_VERSION = "2011-01-01"
TARGET_STATE = "autoscaling/target-lifecycle-state"


def wait_until_in_service(node: Node) -> None:
    pool = node.config["WarmPool"]
    if not pool:
        return

    def attempt() -> None:
        state = Metadata().get(TARGET_STATE)
        if state.startswith("Warmed"):
            _complete_hook(node, pool, state)
            raise SlipwayError(f"this instance is ready, and is kept in the warm pool ({state})")

    node.host.status.keep_trying("a place in service", attempt)


def report_in_service(node: Node) -> None:
    """Complete the lifecycle hook again: it holds an instance back both as it enters the pool and as it leaves."""
    if pool := node.config["WarmPool"]:
        node.host.status.keep_trying("the lifecycle hook", partial(_complete_hook, node, pool, "InService"))


def _complete_hook(node: Node, pool: WarmPoolConfig, state: str) -> None:
    step = "lifecycle-hook"
    if not pool["hook"] or node.host.is_done(step, state):
        return
    region = node.boot["Slipway"]["region"]
    url = pool["endpoint"]
    client = QueryClient(Metadata(), region, url, "autoscaling", API_VERSION, node.egress.proxy_for(url))
    action = {
        "AutoScalingGroupName": pool["group"],
        "LifecycleHookName": pool["hook"],
        "InstanceId": node.machine.name,
        "LifecycleActionResult": "CONTINUE",
    }
    try:
        client.call("CompleteLifecycleAction", action)
    except QueryError as error:
        # No action is waiting: an earlier run completed it, or it has timed out.
        if error.code != "ValidationError":
            raise
    node.host.mark_done(step, state)
