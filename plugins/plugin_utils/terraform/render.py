"""A Plan as Terraform's files. The same Plan gives the same bytes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils.changes import Change
from ...module_utils.errors import SlipwayError
from ...module_utils.pki.keyset import Keyset
from ..cluster.nodes import Nodes
from ..model.node_config import keyset_names
from ..model.plan import Plan
from ..settings import Settings
from . import user_data
from .aws import render as aws
from .module import Found, Module

_RENDERERS: dict[str, Any] = {"aws": aws}


@dataclass(frozen=True)
class Generated:
    texts: dict[str, str]
    # In the state store.
    changes: list[Change] = field(default_factory=list)
    # Both are empty unless a change comes in stages.
    stage: str = ""
    summary: str = ""
    more_stages: bool = False
    obstacle: str = ""


def renderer_of(plan: Plan) -> Any:
    if plan.cluster.cloud not in _RENDERERS:
        raise SlipwayError("Slipway writes Terraform for AWS only. Build this cluster with site.yml.")
    return _RENDERERS[plan.cluster.cloud]


def render(plan: Plan, nodes: Nodes, found: Found | None, *, with_imports: bool = False) -> dict[str, str]:
    renderer = renderer_of(plan)
    module = Module(found, {**user_data.INPUTS, **renderer.INPUTS})
    module.output("cluster_name", plan.cluster.name)
    renderer.fill(module, plan, nodes)
    return module.texts(with_imports=with_imports)


def render_offline(plan: Plan, settings: Settings) -> dict[str, str]:
    """All that these blanks go into becomes a variable."""
    cluster = plan.cluster
    keysets = {name: Keyset(name, "", {}) for name in keyset_names(cluster)}
    # A mirror may lack what no machine is known to need.
    checksums = {asset.url: "" for asset in plan.assets if not (asset.optional and cluster.software.file_mirror)}
    return render(plan, Nodes(plan, keysets, checksums, renderer_of(plan).likely_store(cluster), {}, settings), None)
