"""The node configs that the store is likely to hold. A listing can confirm them, which saves their downloads."""

from collections import defaultdict
from contextlib import suppress
from hashlib import sha256
from typing import Any

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.pki.keyset import Keypair, Keyset
from ....module_utils.common.store import layout
from ...core.references import Values
from ...manifest.spec import Role
from ...model.node_config import node_config
from ...model.plan import Plan
from ...state.nodes import as_yaml


def likely_configs(plan: Plan, sample: dict[str, Any]) -> dict[str, bytes]:
    """Return them by path. `sample`, a control-plane node's, has the certificates and checksums that the Plan lacks."""
    # Anyone may have edited the sample, and the doctor goes on with a manifest that has errors.
    with suppress(SlipwayError, LookupError, TypeError, ValueError, AttributeError):
        return _likely_configs(plan, sample)
    return {}


def _likely_configs(plan: Plan, sample: dict[str, Any]) -> dict[str, bytes]:
    generation = sample.get("LeafGeneration", 0)
    keysets = {
        name: Keyset(name, primary, {primary: Keypair(sample["CAs"][name].encode(), b"")}, generation)
        for name, primary in sample["KeypairIDs"].items()
    }
    checksums = {asset["url"]: asset["sha256"] for asset in sample["Assets"]}
    # The dumper is slow, and like groups have the same config.
    texts: dict[str, bytes] = {}
    configs = {}
    for group in (*plan.cluster.control_plane, *plan.cluster.groups_of(Role.NODE)):
        config: Any = node_config(plan, group, keysets, defaultdict(str, checksums))
        if group.role == Role.CONTROL_PLANE:
            # More of theirs comes from the store, but they commonly differ only in their etcd members.
            config = {**sample, "ControlPlane": {**sample["ControlPlane"], "etcd": config["ControlPlane"]["etcd"]}}
        if (key := repr(config)) not in texts:
            texts[key] = as_yaml(config, Values()).encode()
        configs[layout.node_config(group.role, group.name, sha256(texts[key]).hexdigest())] = texts[key]
    return configs
