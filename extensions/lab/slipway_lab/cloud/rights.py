"""What a role may do: its inline and attached policies, within its boundary."""

import json
from dataclasses import dataclass
from typing import Any

from . import policy
from .messages import Json
from .world import Region


@dataclass(frozen=True)
class Rights:
    policies: list[Json]
    # The boundary's one document, or none.
    boundary: list[Json]

    @classmethod
    def of(cls, region: Region, role: Any) -> "Rights":
        inline = [json.loads(text) for text in role.policies.values()]
        attached = [_current_document(managed) for managed in role.managed_policies.values()]
        boundary = region.iam.managed_policies.get(role.permissions_boundary_arn)
        return cls(inline + attached, [_current_document(boundary)] if boundary else [])

    def decide(self, action: str, resource: str, context: policy.Context) -> str:
        layers = [self.policies, self.boundary] if self.boundary else [self.policies]
        return policy.strictest(policy.decide(layer, action, resource, context) for layer in layers)


def _current_document(managed: Any) -> Json:
    document = next(version.document for version in managed.versions if version.is_default)
    return dict(json.loads(document) if isinstance(document, str) else document)
