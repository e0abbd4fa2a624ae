"""site.yml and destroy.yml die after one of their writing calls, and are run again."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import unified_diff
from typing import Any

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.aws.session import Aws

from support.aws_account import NAME, PRIVATE_SUBNETS, Account, manifest
from support.aws_inventory import THIS_RUN, destroy, shape, site

# It has this process's number, and so is known to have ended.
DEAD_RUN = replace(THIS_RUN, birth="earlier")
READS = ("describe_", "get_", "list_", "head_", "simulate_")
REPEATS = 5
OFFICE = ["198.51.100.0/24"]
CLUSTERS = {
    "private": manifest(
        {"subnets": PRIVATE_SUBNETS, "api": {"loadBalancer": {"type": "Public"}}, "sshAccess": OFFICE},
        bastions={"role": "Bastion", "subnets": ["utility-a"]},
    ),
    "public": manifest(
        {
            "api": {"loadBalancer": {"type": "Public", "class": "Classic"}},
            "topology": {"dns": {"type": "Private"}},
            "additionalNetworkCIDRs": ["10.1.0.0/16"],
            "subnets": [{"name": "a", "zone": "eu-west-1a", "cidr": "10.0.16.0/20", "ipv6CIDR": "/64#1"}],
            "serviceAccountIssuerDiscovery": {"discoveryStore": f"s3://issuer/{NAME}", "enableAWSOIDCProvider": True},
        },
        nodes={"warmPool": {"enableLifecycleHook": True}},
        held={"suspendProcesses": ["Launch"]},
    ),
}


class Died(BaseException):
    pass


@contextmanager
def dying_after(allowed: float) -> Iterator[list[str]]:
    """The last write takes effect and its answer is lost. No thread gets another call through."""
    writes: list[str] = []
    send, turn = Aws._call_once, threading.Lock()

    def call(aws: Aws, service: str, operation: str, parameters: dict[str, Any]) -> Any:
        with turn:
            if len(writes) >= allowed:
                raise Died
            answer = send(aws, service, operation, parameters)
            if not operation.startswith(READS):
                writes.append(operation)
            if len(writes) >= allowed:
                raise Died
            return answer

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Aws, "_call_once", call)
        yield writes


def cut_off(account: Account, text: str, run: Callable[..., list[str]], choose: Callable[[range], Any]) -> None:
    def start() -> None:
        account.cloud.reset()
        account.prepare(text)
        if run is not site:
            site(account, text)

    start()
    with dying_after(float("inf")) as writes:
        run(account, text)
    whole = shape(account)
    for count in choose(range(1, len(writes) + 1)):
        start()
        # A delete that has to wait is repeated, so a run may need a few writes less than the first did.
        with dying_after(count) as made, suppress(Died):
            run(account, text, DEAD_RUN)
        assert len(made) >= min(count, len(writes) - REPEATS)
        run(account, text)
        where = f"cut off after write {count} of {len(writes)}, {made[-1]}"
        for kind, found in shape(account).items():
            now, before = ("\n".join(listed).split(", ") for listed in (found, whole[kind]))
            assert "\n".join(unified_diff(before, now, lineterm="")) == "", f"{kind}, {where}"
        assert run(account, text) == [], where
    print(f"{len(writes)} writing calls")


def destroy_all(*arguments: Any) -> list[str]:
    return destroy(*arguments, delete_state=True)


@pytest.mark.parametrize(("cluster", "run"), [("private", site), ("public", destroy_all)])
def test_a_seeded_sample(account: Account, cluster: str, run: Callable[..., list[str]]) -> None:
    cut_off(account, CLUSTERS[cluster], run, lambda counts: random.Random(9).sample(counts, 2))


@pytest.mark.long
@pytest.mark.parametrize("run", [site, destroy_all])
@pytest.mark.parametrize("cluster", CLUSTERS)
def test_every_write(account: Account, cluster: str, run: Callable[..., list[str]]) -> None:
    cut_off(account, CLUSTERS[cluster], run, list)
