"""A decoded API call, and the rules that stand between it and moto."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import simulator
from .identity import OPERATOR, Identity
from .messages import Json, Request, Response
from .world import Cloud, Region

_READING_VERBS = ("Describe", "Get", "Head", "List", "Receive", "Search", "Simulate", "Test")


@dataclass
class Call:
    region: Region
    service: str
    action: str
    params: Json
    caller: Identity = OPERATOR
    page_cap: int | None = None
    # A rule may set it, for a write that neither the data plane nor the cloud's own reconcilers act on.
    wakes_nobody: bool = False

    @property
    def cloud(self) -> Cloud:
        return self.region.cloud

    @property
    def ec2(self) -> Any:
        return self.region.ec2

    @property
    def writes(self) -> bool:
        return not self.action.startswith(_READING_VERBS) and not self.params.get("DryRun")

    def forward(self, **changes: Any) -> Json:
        """Let moto answer, with some parameters changed or, where None, left out."""
        params = {name: value for name, value in (self.params | changes).items() if value is not None}
        return simulator.invoke(self.region.name, self.service, self.action, params)


Rule = Callable[[Call], Json]
ServiceRule = Callable[[Call, Rule], Json]
RelayRule = Callable[[Call, Request], Response]

_rules: dict[tuple[str, str], Rule] = {}
_service_rules: dict[str, ServiceRule] = {}
_relay_rules: dict[str, RelayRule] = {}


def rule(service: str, *actions: str) -> Callable[[Rule], Rule]:
    """Answer these actions in moto's place. With none named, answer all that have no rule of their own."""

    def register(function: Rule) -> Rule:
        _rules.update({(service, action): function for action in actions or ("*",)})
        return function

    return register


def service_rule(service: str) -> Callable[[ServiceRule], ServiceRule]:
    """Wrap every action of a service."""
    return lambda function: _service_rules.setdefault(service, function)


def relay_rule(service: str) -> Callable[[RelayRule], RelayRule]:
    """Wrap a service that moto answers over HTTP."""
    return lambda function: _relay_rules.setdefault(service, function)


def answer(call: Call) -> Json:
    action_rule = _rules.get((call.service, call.action)) or _rules.get((call.service, "*"), Call.forward)
    wrapper = _service_rules.get(call.service)
    with simulator.refusals(call.service):
        result = wrapper(call, action_rule) if wrapper else action_rule(call)
    if call.writes and not call.wakes_nobody:
        call.cloud.touch(call.service)
    return result


def answer_by_relay(call: Call, request: Request) -> Response:
    wrapper = _relay_rules.get(call.service)
    response = wrapper(call, request) if wrapper else simulator.relay(request)
    if call.writes and response.status < 300:
        call.cloud.touch(call.service)
    return response


def invoke(region: Region, service: str, action: str, /, **params: Any) -> Json:
    """Make a call from inside the cloud. It obeys the rules, but is not logged and meets no fault."""
    return answer(Call(region, service, action, params))
