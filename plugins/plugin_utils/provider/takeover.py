"""What adoption asks of a cloud."""

from collections.abc import Iterable
from typing import Protocol

from ...module_utils.common.changes import Change
from ..model.plan import Plan
from .removal import Step


class Takeover(Protocol):
    def objections(self, plan: Plan) -> Iterable[tuple[str, str]]:
        """Return each field that rules the adoption out, with the reason."""

    def claim_rules(self, plan: Plan, *, check: bool) -> list[Change]:
        """Mark kOps' rules for the access lists as the cluster's, so that they go when they leave the manifest."""

    def control_plane(self, plan: Plan) -> list[Step]:
        """Return the steps that end kOps' control-plane nodes and API servers. Their volumes stay."""
