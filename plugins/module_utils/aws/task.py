"""What the stand-alone AWS modules share: their common options, and running one as a task."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.parameters import env_fallback

from ..common.changes import Change, ansible_diff
from ..common.errors import SlipwayError
from .ownership import PURGE_CHOICES
from .session import Aws, Json

CONNECTION_OPTIONS: Json = {
    "region": {"type": "str", "aliases": ["aws_region"]},
    "endpoint_url": {"type": "str", "aliases": ["aws_endpoint_url"], "fallback": (env_fallback, ["AWS_URL"])},
    "profile": {"type": "str", "aliases": ["aws_profile"]},
    "access_key": {"type": "str", "aliases": ["aws_access_key_id", "aws_access_key"], "no_log": False},
    "secret_key": {"type": "str", "aliases": ["aws_secret_access_key", "aws_secret_key"], "no_log": True},
    "session_token": {"type": "str", "aliases": ["aws_session_token"], "no_log": True},
    "validate_certs": {"type": "bool", "default": True},
    "aws_ca_bundle": {"type": "path"},
}
OWNERSHIP_OPTIONS: Json = {
    "owner": {"type": "str"},
    "purge": {"type": "str", "choices": list(PURGE_CHOICES), "default": "none"},
}
STATE_OPTION: Json = {"type": "str", "choices": ["present", "absent"], "default": "present"}


@dataclass(frozen=True)
class Outcome:
    changes: Sequence[Change]
    returned: Json
    warnings: Sequence[str] = ()


def run_task(options: Json, work: Callable[[Aws, Json, bool], Outcome], **constraints: Any) -> None:
    """Parse the task's options, do the `work` with them and with the check-mode flag, and report."""
    exclusive = [("profile", "access_key"), *constraints.pop("mutually_exclusive", ())]
    every_option = {**CONNECTION_OPTIONS, **OWNERSHIP_OPTIONS, **options}
    module = AnsibleModule(every_option, supports_check_mode=True, mutually_exclusive=exclusive, **constraints)
    try:
        with _collector_off():
            outcome = work(_connect(module.params), module.params, module.check_mode)
    except SlipwayError as error:
        module.fail_json(msg=str(error))
    for warning in outcome.warnings:
        module.warn(warning)
    module.exit_json(
        changed=bool(outcome.changes),
        changes=[{"action": one.action, "kind": one.kind, "name": one.name} for one in outcome.changes],
        **({"diff": ansible_diff(outcome.changes)} if module._diff else {}),
        **outcome.returned,
    )


def text_tags(tags: Mapping[Any, Any] | None) -> dict[str, str]:
    """YAML makes numbers and booleans of what AWS takes as text."""
    return {str(key): "" if value is None else str(value) for key, value in (tags or {}).items()}


@contextmanager
def _collector_off() -> Iterator[None]:
    """The SDK's API models are large and live as long as the task. Keep the collector off them, at exit too."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _connect(params: Json) -> Aws:
    return Aws(
        params["region"],
        endpoint_url=params["endpoint_url"],
        profile=params["profile"],
        access_key=params["access_key"],
        secret_key=params["secret_key"],
        session_token=params["session_token"],
        verify=params["aws_ca_bundle"] if params["validate_certs"] else False,
    )
