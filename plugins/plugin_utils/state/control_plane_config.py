"""A member's node config, which shows most of what a cluster runs with."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ...module_utils.common.pki.keyset import Keyset
from ..model.node_config import keyset_names, node_config
from ..model.plan import Plan

Config = dict[str, Any]


def planned_control_plane_config(plan: Plan) -> Config:
    """Return the first member's config, with no keys and no checksums."""
    keysets = {name: Keyset(name, "", {}) for name in keyset_names(plan.cluster)}
    return node_config(plan, plan.cluster.control_plane[0], keysets, defaultdict(str))


def cluster_object(config: Config, kind: str, name: str) -> dict[str, Any]:
    """Return one of the objects that the members apply, or an empty one."""
    objects = config["ControlPlane"]["objects"]
    return next((found for found in objects if found["kind"] == kind and found["metadata"]["name"] == name), {})
