"""Cached reads of AWS. A denied call raises UnseenError, so that what depends on it is unknown."""

from collections.abc import Callable
from threading import Lock
from typing import Any, cast

from .....module_utils.aws.errors import iam_action
from .....module_utils.aws.session import Aws, AwsError, Json
from ....prover.world import UnseenError
from .ec2 import KINDS, Selection, filter_parameters


class Reader:
    def __init__(self, aws: Aws) -> None:
        self.aws = aws
        # The IAM actions that the operator turned out to lack.
        self.denied: set[str] = set()
        self._answers: dict[str, Any] = {}
        self._locks: dict[str, Lock] = {}

    def call(self, service: str, operation: str, **parameters: Any) -> Json:
        return cast(Json, self._once(self.aws.call, service, operation, **parameters))

    def pages(self, service: str, operation: str, key: str, **parameters: Any) -> list[Json]:
        return cast(list[Json], self._once(self.aws.pages, service, operation, key, **parameters))

    def ec2(self, kind: str, selection: Selection) -> list[Json]:
        return self.pages("ec2", KINDS[kind].describe, KINDS[kind].list_key, **filter_parameters(kind, selection))

    def _once(self, read: Callable[..., Any], service: str, operation: str, *more: str, **parameters: Any) -> Any:
        key = repr((service, operation, parameters))
        with self._locks.setdefault(key, Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = read(service, operation, *more, **parameters)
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
