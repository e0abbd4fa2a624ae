"""Reads that are made once, and whose denial is an answer too."""

from __future__ import annotations

from collections.abc import Callable
from threading import Lock
from typing import Any

from .....module_utils.aws.batches import filters
from .....module_utils.aws.errors import iam_action
from .....module_utils.aws.session import Aws, AwsError, Json
from ....prover.world import UnseenError


class Reader:
    def __init__(self, aws: Aws) -> None:
        self.aws = aws
        # The IAM actions that the operator turned out to lack.
        self.denied: set[str] = set()
        self._answers: dict[str, Any] = {}
        self._locks: dict[str, Lock] = {}

    def call(self, service: str, operation: str, **parameters: Any) -> Json:
        answer: Json = self._once(
            service, operation, parameters, lambda: self.aws.call(service, operation, **parameters)
        )
        return answer

    def pages(self, service: str, operation: str, key: str, **parameters: Any) -> list[Json]:
        items: list[Json] = self._once(
            service, operation, parameters, lambda: self.aws.pages(service, operation, key, **parameters)
        )
        return items

    def ec2(self, operation: str, key: str, selection: dict[str, str | list[str]]) -> list[Json]:
        name = "Filter" if operation == "describe_nat_gateways" else "Filters"
        return self.pages("ec2", operation, key, **{name: filters(selection)})

    def _once(self, service: str, operation: str, parameters: Json, read: Callable[[], Any]) -> Any:
        key = repr((service, operation, parameters))
        with self._locks.setdefault(key, Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = read()
                except AwsError as error:
                    self._answers[key] = self._unseen(service, operation, error)
        if isinstance(self._answers[key], UnseenError):
            raise self._answers[key]
        return self._answers[key]

    def _unseen(self, service: str, operation: str, error: AwsError) -> UnseenError:
        # An operator inside a VPC with no internet may reach no Route 53, and need none.
        if error.unreachable and service == "route53":
            return UnseenError(str(error))
        if not error.denied:
            raise error
        action = iam_action(service, self.aws.client(service).meta.method_to_api_mapping[operation])
        self.denied.add(action)
        return UnseenError(f"The operator may not call {action}.")
