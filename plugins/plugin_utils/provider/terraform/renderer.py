"""What Terraform's files need of a cloud. Each cloud's `terraform/render.py` has these."""

from typing import Protocol

from ...manifest.spec import Cluster
from ...model.plan import Plan
from ...state.nodes import Nodes
from .module import Module


class Renderer(Protocol):
    # A description for each kind of reference that may be a variable.
    INPUTS: dict[str, str]

    def check(self, cluster: Cluster) -> None: ...

    def likely_store(self, cluster: Cluster) -> dict[str, str]: ...

    def fill(self, module: Module, plan: Plan, nodes: Nodes) -> None: ...
