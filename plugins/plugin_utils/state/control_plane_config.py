"""A control-plane node's config, which shows most of what a cluster runs with."""

from collections import defaultdict

from ...module_utils.common.contract.node_config import Document, NodeConfig
from ...module_utils.common.pki.keyset import Keyset
from ..model.node_config import keyset_names, node_config
from ..model.plan import Plan


def planned_control_plane_config(plan: Plan) -> NodeConfig:
    """Return the first control-plane node's config, with no keys and no checksums."""
    keysets = {name: Keyset(name, "", {}) for name in keyset_names(plan.cluster)}
    return node_config(plan, plan.cluster.control_plane[0], keysets, defaultdict(str))


def cluster_object(config: NodeConfig, kind: str, name: str) -> Document:
    """Return one of the objects that the control plane applies, or an empty one."""
    objects = config["ControlPlane"]["objects"]
    return next((item for item in objects if item["kind"] == kind and item["metadata"]["name"] == name), {})
