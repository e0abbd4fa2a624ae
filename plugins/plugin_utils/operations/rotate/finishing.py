"""What is left of a stage once the machines have been rolled."""

from __future__ import annotations

from collections.abc import Collection
from datetime import timedelta

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import is_ready
from ...access.admin import Admin
from ...access.drain import NODES, ask_any
from ...core.waiting import Say
from ...model.plan import Plan
from .stages import DISTRUST, SWITCH, TRUST
from .workloads import name_of, reissue_tokens, restart_pods, token_secrets

SHOWN = 10


def require_every_machine(admin: Admin, plan: Plan, stage: str, behind: list[str], outside: Collection[str]) -> None:
    """`behind` are those that the roll has left out of date, and `outside` the inventory's own."""
    nodes = ask_any(admin.clients(timedelta(hours=1)), lambda kube: list(kube.items(NODES)))
    known = {*outside, *(machine.id for machine in admin.cloud.machines(plan))}
    unknown = [name for node in nodes if is_ready(node) and (name := node["metadata"]["name"]) not in known]
    if behind or unknown:
        raise SlipwayError(
            f"The stage {stage} has not reached {_listed(behind + unknown)}, so it is not finished. Let rotate.yml "
            "update them (one with no cloud identity must be in the inventory), or remove them, and run it again."
        )


def require_every_api_server(admin: Admin, plan: Plan, stage: str, behind: list[str]) -> None:
    """Refuse to finish a stage of the encryption key's rotation while an API server lacks it. Workers have no key."""
    servers = [machine.id for machine in admin.cloud.machines(plan) if machine.group.reads_store]
    if lacking := [name for name in servers if name in behind]:
        raise SlipwayError(
            f"The stage {stage} has not reached {_listed(lacking)}, so it is not finished. Let rotate.yml update every "
            "machine that serves the API, and run it again."
        )


def settle_workloads(admin: Admin, stage: str, seconds: int, say: Say) -> list[str]:
    """Return what the user must still do."""
    clients = admin.clients(timedelta(days=1))
    if stage == TRUST and (kept := restart_pods(clients, admin.keyset.bundle, seconds, say)):
        return [f"Nothing would make the pods {_listed(kept)} anew. If they call the API, restart them before switch."]
    if stage == SWITCH and (secrets := [name_of(secret) for secret in ask_any(clients, token_secrets)]):
        return [f"The tokens in the Secrets {_listed(secrets)} stop working in distrust, which then replaces them."]
    if stage == DISTRUST and (secrets := ask_any(clients, reissue_tokens)):
        return [f"The Secrets {_listed(secrets)} have new tokens. Give those to whatever holds a copy of the old."]
    return []


def _listed(names: list[str]) -> str:
    return ", ".join(names[:SHOWN]) + (f" and {len(names) - SHOWN} more" if len(names) > SHOWN else "")
