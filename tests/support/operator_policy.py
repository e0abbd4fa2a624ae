"""Holds the calls that Slipway makes in tests against the IAM policy that the manual gives the operator."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

from ansible_collections.slipway.cluster.plugins.module_utils.aws import session

from support.lab import REPOSITORY

POLICY = REPOSITORY / "docs/operator-policy.json"


def statements() -> dict[str, set[str]]:
    return {one["Sid"]: set(one["Action"]) for one in json.loads(POLICY.read_text())["Statement"]}


@contextmanager
def within_the_policy() -> Iterator[None]:
    called, action_of = set(), session.iam_action

    def noted(service: str, operation: str) -> str:
        called.add(action := action_of(service, operation))
        return action

    with mock.patch.object(session, "iam_action", noted):
        yield
    lacking = sorted(called.difference(*statements().values()))
    assert not lacking, f"Add these to {POLICY.name}: {' '.join(lacking)}"
