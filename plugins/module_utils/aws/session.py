"""The connection that every call to AWS goes through: clients, retries and paging."""

from __future__ import annotations

import os
import random
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from datetime import datetime
from functools import cache, cached_property, partial
from typing import Any, Optional

from ..common.changes import without_none
from ..common.errors import SlipwayError
from . import reservations
from .errors import AnswerLostError, AwsError, iam_action, refusal, sdk_failure

try:
    # boto3 adds nothing that is used here, and importing it would slow every task.
    import botocore.session
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.loaders import create_loader
    from botocore.parsers import ResponseParserError
    from botocore.utils import parse_timestamp

    HAS_SDK = True
except ImportError:
    HAS_SDK = False

__all__ = ["BRIEF_PATIENCE", "Aws", "AwsError", "Json"]

Json = dict[str, Any]
# The HTTP response and its parsed body, or None if there was none.
Answer = Optional[tuple[Any, Json]]

BRIEF_PATIENCE = 15.0

# Each of these means that nothing was done, and that the same call will do later.
_THROTTLED = (
    "ConcurrentModification",
    "EC2ThrottledException",
    "PriorRequestNotComplete",
    "RequestLimitExceeded",
    "RequestThrottled",
    "ResourceContention",
    "ServiceLinkedRoleFailure",
    "SlowDown",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
)
# Sent twice, these make two resources or collide with the first: the SDK gives them no client token.
_UNREPEATABLE = (
    "AllocateAddress",
    "CreateEgressOnlyInternetGateway",
    "CreateInternetGateway",
    "CreateSubnet",
    "CreateVpc",
    "CreateVpcEndpoint",
    "ImportKeyPair",
)
# What these answer when the SDK sends them again, and the first try had taken effect. No caller reads their results.
_DONE_ALREADY = {
    "AddRoleToInstanceProfile": "LimitExceeded",
    "AssociateRouteTable": "Resource.AlreadyAssociated",
    "AttachInternetGateway": "Resource.AlreadyAssociated",
    "CreateAutoScalingGroup": "AlreadyExists",
    "CreateInstanceProfile": "EntityAlreadyExists",
    "CreateOpenIDConnectProvider": "EntityAlreadyExists",
    "CreateRole": "EntityAlreadyExists",
    "CreateRoute": "RouteAlreadyExists",
}
# Few, so that a wrong endpoint is reported within seconds. Throttling gets `patience` on top.
_SDK_ATTEMPTS = 4
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 8.0


class Aws:
    """A connection to one region. Threads may share it.

    What is not given comes from the SDK's usual sources. `patience` is how many seconds to keep trying while AWS
    throttles, or does not yet show something that was just created.
    """

    def __init__(
        self,
        region: str | None,
        endpoint_url: str | None = None,
        profile: str | None = None,
        access_key: str | None = None,
        secret_key: str | None = None,
        session_token: str | None = None,
        *,
        verify: bool | str | None = None,
        patience: float = 180.0,
    ) -> None:
        if not HAS_SDK:
            raise SlipwayError("boto3 is not installed for the Python that runs this task. Run `pip install boto3`.")
        if bool(access_key) != bool(secret_key):
            raise SlipwayError("Only one of the AWS access key and secret key is given. Give both, or neither.")
        # With keys in hand, a stale AWS_PROFILE must not be looked up.
        overrides = {"profile": (None, None, None, None)} if access_key else None
        self._session = botocore.session.Session(session_vars=overrides, profile=profile or None)
        self._session.lazy_register_component("data_loader", self._find_models)
        self._session.set_config_variable("sts_regional_endpoints", "regional")
        self._session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_parse_time)
        self._session.register("needs-retry", self._pause_if_throttled)
        self._session.register("needs-retry", _mind_lost_answer)
        self._session.register(reservations.EVENT, partial(reservations.read_reservations, _parse_time))
        if access_key:
            self._session.set_credentials(access_key, secret_key, session_token or None)
        try:
            self.region: str = (
                region or os.environ.get("AWS_REGION") or self._session.get_config_variable("region") or ""
            )
        except BotoCoreError as error:
            raise sdk_failure("Reading the AWS configuration", error) from error
        self.endpoint_url = endpoint_url or None
        self.patience = patience
        self._verify = verify
        self._signature: Any = None
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()

    @property
    def shares_answers(self) -> bool:
        """Whether a read that is repeated costs no call, so that a wide listing can serve many questions."""
        return False

    @cached_property
    def anonymous(self) -> Aws:
        """The same connection with no credentials, which shows what anyone may do."""
        twin = copy(self)
        twin._clients = {}
        twin._signature = UNSIGNED
        return twin

    def client(self, service: str) -> Any:
        """Return the SDK's client, for what `call` cannot do, such as presigning."""
        with self._lock:
            if service not in self._clients:
                self._clients[service] = self._connect(service)
            return self._clients[service]

    def call(self, service: str, operation: str, /, **params: Any) -> Json:
        """Make one call, such as `call("ec2", "create_vpc", CidrBlock=...)`. Parameters that are None are left out."""
        return self._call_once(service, operation, params)

    def eventually(self, codes: str | Iterable[str], service: str, operation: str, /, **params: Any) -> Json:
        """Like `call`, but try again while the error has one of `codes` as its code or in its message."""
        return self._retry(codes, self.patience, service, operation, params)

    def briefly(self, codes: str | Iterable[str], service: str, operation: str, /, **params: Any) -> Json:
        """Like `eventually`, for an id that came from the user: it may be new, but it may as well be wrong."""
        return self._retry(codes, min(self.patience, BRIEF_PATIENCE), service, operation, params)

    def pages(self, service: str, operation: str, result_key: str, /, **params: Any) -> list[Any]:
        """Return the items under `result_key` from every page."""
        client = self.client(service)
        if not client.can_paginate(operation):
            return list(self.call(service, operation, **params).get(result_key, []))
        with self._lock:
            paginator = client.get_paginator(operation)
        with _explaining_errors(client, service, operation):
            return [item for page in paginator.paginate(**without_none(params)) for item in page.get(result_key, [])]

    def attempts(self, seconds: float | None = None) -> Iterator[None]:
        """Yield at once, then after ever longer pauses, until they add up to `seconds` (by default, `patience`)."""
        yield
        for pause in _pauses(self.patience if seconds is None else seconds):
            time.sleep(pause)
            yield

    def _find_models(self) -> Any:
        return _model_loader(self._session.get_config_variable("data_path"))

    def _connect(self, service: str) -> Any:
        # The SDK refuses an endpoint URL when the environment asks for one of these variants.
        variants = {"use_fips_endpoint": False, "use_dualstack_endpoint": False} if self.endpoint_url else {}
        config = Config(
            retries={"mode": "standard", "total_max_attempts": _SDK_ATTEMPTS},
            connect_timeout=10,
            max_pool_connections=32,
            signature_version=self._signature,
            user_agent_extra="slipway",
            **variants,
        )
        try:
            client = self._session.create_client(
                service, self.region or None, endpoint_url=self.endpoint_url, verify=self._verify, config=config
            )
        except BotoCoreError as error:
            raise sdk_failure(f"Connecting to {service}", error) from error
        except ValueError as error:
            message = f"{error}. Check the region, and that the endpoint URL looks like https://host:port."
            raise AwsError(message, "InvalidEndpoint") from error
        if service == "s3" and ".amazonaws." not in client.meta.endpoint_url:
            # Many stores that speak S3 refuse the SDK's checksum trailer, or keep it as part of the object.
            client.meta.config.request_checksum_calculation = "when_required"
            client.meta.config.response_checksum_validation = "when_required"
        return client

    def _pause_if_throttled(self, response: Answer, request_dict: Json, **_: Any) -> float | None:
        """Return the seconds to wait before the SDK sends a throttled request again, or None to give up.

        The SDK uses this answer once its own attempts are spent. Throttling spends them, so from then on this also
        covers a lost connection or a server error.
        """
        context = request_dict["context"]
        if _code_of(response) in _THROTTLED or (_is_lost(response) and "slipway.pauses" in context):
            return next(context.setdefault("slipway.pauses", _pauses(self.patience)), None)
        return None

    def _retry(self, codes: str | Iterable[str], seconds: float, service: str, operation: str, params: Json) -> Json:
        retried = (codes,) if isinstance(codes, str) else tuple(codes)
        for pause in _pauses(seconds):
            try:
                return self._call_once(service, operation, params)
            except AwsError as error:
                if not error.matches(retried):
                    raise
            time.sleep(pause)
        return self._call_once(service, operation, params)

    def _call_once(self, service: str, operation: str, params: Json) -> Json:
        client = self.client(service)
        response: Json = {}
        with suppress(_DoneAlreadyError), _explaining_errors(client, service, operation):
            response = getattr(client, operation)(**without_none(params))
        return response


@cache
def _model_loader(data_path: str | None) -> Any:
    """A loader keeps the API models that it has read, so the items of a loop read each only once."""
    return create_loader(data_path)


def _parse_time(value: Any) -> datetime:
    """The SDK's own parser takes any format, and a third of the time that a long list of instances needs."""
    if isinstance(value, str) and value.endswith("Z"):
        with suppress(ValueError):
            return datetime.fromisoformat(value[:-1] + "+00:00")
    parsed: datetime = parse_timestamp(value)
    return parsed


class _DoneAlreadyError(Exception):
    pass


def _mind_lost_answer(response: Answer, request_dict: Json, operation: Any, **_: Any) -> None:
    """Keep the SDK's retries from making a resource twice, or from failing on what their first try made."""
    context = request_dict["context"]
    if _is_lost(response):
        if operation.name in _UNREPEATABLE:
            raise AnswerLostError(iam_action("ec2", operation.name))
        context["slipway_lost"] = True
    elif "slipway_lost" in context and _code_of(response) == _DONE_ALREADY.get(operation.name):
        raise _DoneAlreadyError


def _code_of(response: Answer) -> str:
    return "" if response is None else str(response[1].get("Error", {}).get("Code", ""))


def _is_lost(response: Answer) -> bool:
    """Tell whether there is no knowing if the request took effect."""
    return response is None or (
        response[0].status_code in (500, 502, 503, 504) and _code_of(response) not in _THROTTLED
    )


@contextmanager
def _explaining_errors(client: Any, service: str, operation: str) -> Iterator[None]:
    action = iam_action(service, client.meta.method_to_api_mapping[operation])
    try:
        yield
    except ClientError as error:
        # With an assumed role, the call that failed may be the SDK's own call to STS.
        failed = "sts:" + error.operation_name if error.operation_name.startswith("AssumeRole") else action
        raise refusal(failed, error.response) from error
    except (BotoCoreError, ResponseParserError) as error:
        raise sdk_failure(action, error, client.meta.endpoint_url) from error


def _pauses(seconds: float) -> Iterator[float]:
    """Yield an exponential backoff with jitter, whose pauses add up to `seconds`."""
    longest = _FIRST_PAUSE
    while seconds > 0:
        pause = min(seconds, random.uniform(longest / 2, longest))
        yield pause
        seconds -= pause
        longest = min(longest * 2, _LONGEST_PAUSE)
