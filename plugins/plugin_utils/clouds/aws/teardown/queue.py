"""The queue of interruptions, and its rules."""

from functools import partial

from .....module_utils.aws.session import AwsError
from ....provider.removal import Removal
from ..addons.interruptions import queue_name, rule_name
from ..apply.queue import QUEUE, RULE, delete_queue, delete_rule
from ..live.queue import read_queue, shows_queue
from ..machines.groups import describe_groups
from .account import Account


class QueueFinder:
    """An operator who cannot read SQS and EventBridge must still be able to destroy."""

    def __init__(self, account_id: str) -> None:
        self._account_id = account_id
        self._refusal = ""

    def __call__(self, account: Account) -> list[Removal]:
        if self._refusal:
            return []
        try:
            live = read_queue(account.aws, account.cluster, self._account_id, outline=True)
        except AwsError as error:
            if not (error.denied or error.unreachable):
                raise
            self._refusal = str(error)
            return []
        own = {name: rule for name, rule in live.rules.items() if account.owns(rule.tags)}
        removals = [Removal(RULE, name, partial(delete_rule, account.aws, rule)) for name, rule in own.items()]
        if account.owns(live.tags):
            removals.append(Removal(QUEUE, live.name, partial(delete_queue, account.aws, live)))
        return removals

    def unseen(self, account: Account) -> list[str]:
        cluster = account.cluster
        if not (self._refusal and shows_queue(cluster, describe_groups(account.aws, cluster.name).values())):
            return []
        left = f"The queue {queue_name(cluster)} and the EventBridge rules {rule_name(cluster, '*')} stay"
        return [f"{left}. {self._refusal} To delete them, run destroy.yml with the operator's policy of the manual."]
