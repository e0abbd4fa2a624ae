"""The bootstrap controller's part of a member's node config."""

from __future__ import annotations

from typing import Any

from ..core import ports
from .clouds import model_of
from .cluster_objects import CONTROLLER_USER
from .plan import Plan


def controller_config(plan: Plan) -> dict[str, Any]:
    return {
        "port": ports.BOOTSTRAP,
        "user": CONTROLLER_USER,
        "certificate_names": plan.controller_certificate_names,
        "node_prefix": plan.cluster.components.node_prefix,
        **model_of(plan.cluster).controller_keys(plan),
    }
