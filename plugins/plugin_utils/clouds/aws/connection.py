"""Connecting to AWS with the operator's settings."""

from collections.abc import Iterator
from contextlib import contextmanager

from ....module_utils.aws.session import Aws, AwsError
from ...core.settings import Settings


def connect(settings: Settings, region: str) -> Aws:
    given = settings.aws
    return Aws(
        region,
        given.get("endpoint_url"),
        given.get("profile"),
        given.get("access_key"),
        given.get("secret_key"),
        given.get("session_token"),
    )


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
