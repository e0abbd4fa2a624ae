"""A member's node config as the store has it and as a Plan would make it. It shows most of what a cluster runs with."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import yaml

from ...module_utils.errors import SlipwayError
from ...module_utils.pki.keyset import Keyset
from ...module_utils.store import layout
from ...module_utils.store.base import Store, read_record
from ..manifest.spec import Role
from ..model.node_config import keyset_names, node_config
from ..model.plan import Plan

Config = dict[str, Any]


def stored_member_config(store: Store, cluster_record: dict[str, Any]) -> Config | None:
    """Return the first member's current config, or None if the store has none."""
    for group in sorted(cluster_record["etcd_members"]["main"].values()):
        digest = (read_record(store, layout.group(group)) or {}).get("config_sha256", "")
        path = layout.node_config(Role.CONTROL_PLANE, group, digest)
        if digest and (text := store.get(path)):
            return _parsed(text, f"{path} in the state store {store.url}")
    return None


def planned_member_config(plan: Plan) -> Config:
    """Return the first member's config, with no keys and no checksums."""
    keysets = {name: Keyset(name, "", {}) for name in keyset_names(plan.cluster)}
    return node_config(plan, plan.cluster.members[0], keysets, defaultdict(str))


def cluster_object(config: Config, kind: str, name: str) -> dict[str, Any]:
    """Return one of the objects that the members apply, or an empty one."""
    objects = config["ControlPlane"]["objects"]
    return next((found for found in objects if found["kind"] == kind and found["metadata"]["name"] == name), {})


def _parsed(text: bytes, title: str) -> Config:
    try:
        config = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        config = None
    if not isinstance(config, dict) or "ControlPlane" not in config:
        raise SlipwayError(f"{title} is damaged. Restore it from a backup, or delete it and run site.yml.")
    return config
