"""Connecting to AWS with the operator's settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ....module_utils.aws.session import Aws, AwsError, Json
from ...core.reading import constant, is_sharing, once, read_afresh
from ...core.settings import Settings

_READS = ("describe_", "get_", "head_", "list_", "search_", "simulate_")
_CONSTANTS = ("get_caller_identity", "head_bucket")
_CONNECTION = ("endpoint_url", "profile", "access_key", "secret_key", "session_token")


class Connection(Aws):
    """Shares its answers within `reading_once`, and ends that before it writes or waits."""

    @property
    def shares_answers(self) -> bool:
        return is_sharing()

    def call(self, service: str, operation: str, /, **params: Any) -> Json:
        send = partial(super().call, service, operation, **params)
        # An object's body is a stream, which only one caller can read.
        if operation == "get_object" or not operation.startswith(_READS):
            return send()
        share = constant if operation in _CONSTANTS else once
        return share((self, service, operation, repr(params)), send)

    def pages(self, service: str, operation: str, result_key: str, /, **params: Any) -> list[Any]:
        send = partial(super().pages, service, operation, result_key, **params)
        return once((self, service, operation, result_key, repr(params)), send)

    def attempts(self, seconds: float | None = None) -> Iterator[None]:
        for is_repeated, __ in enumerate(super().attempts(seconds)):
            if is_repeated:
                read_afresh()
            yield

    def _call_once(self, service: str, operation: str, params: Json) -> Json:
        if not operation.startswith(_READS):
            read_afresh()
        return super()._call_once(service, operation, params)


def connect(settings: Settings, region: str) -> Aws:
    arguments = (region, *map(settings.aws.get, _CONNECTION))
    return constant(("aws", *arguments), lambda: Connection(*arguments))


def account_of(aws: Aws) -> str:
    return str(aws.call("sts", "get_caller_identity")["Account"])


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    """Suppress an AwsError whose code starts with one of these, such as the one for what does not exist."""
    try:
        yield
    except AwsError as error:
        if not error.code.startswith(codes):
            raise
