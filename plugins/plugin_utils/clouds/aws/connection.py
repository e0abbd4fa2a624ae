from __future__ import annotations

from ....module_utils.aws.session import Aws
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
