"""One pass over AWS, and the EC2 resources that the cluster owns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .....module_utils.aws.session import Aws, Json
from .....module_utils.aws.tags import tag_list, tag_specifications
from .....module_utils.common.changes import Change, differing
from ....core.references import Values
from ....core.waiting import Say
from ....model.plan import Plan
from ....provider.context import ApplyContext
from ..live.ec2 import KINDS, Owned, tags_of

# EC2 may not yet show something that was just made.
NOT_YET_VISIBLE = (
    *(f"Invalid{kind}ID.NotFound" for kind in ("Vpc", "Subnet", "InternetGateway", "Gateway", "RouteTable")),
    *(f"Invalid{kind}ID.NotFound" for kind in ("Allocation", "NatGateway", "NetworkInterface")),
    "InvalidEgressOnlyInternetGatewayId.NotFound",
    "InvalidGroup.NotFound",
    "InvalidSecurityGroupID.NotFound",
    "NatGatewayNotFound",
)


@dataclass
class AwsContext(ApplyContext):
    aws: Aws
    plan: Plan
    owned: Owned
    values: Values
    preview: bool
    say: Say
    timeout: int
    changes: list[Change] = field(default_factory=list)
    oversized: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    unbuilt: list[str] = field(default_factory=list)
    # The ids of the batches that it has sent to Route 53.
    record_changes: list[str] = field(default_factory=list)
    # Whether the cloud is Terraform's, and is to stay so.
    for_terraform: bool = False

    def ec2(self, operation: str, **parameters: Any) -> Json:
        return self.aws.eventually(NOT_YET_VISIBLE, "ec2", operation, **self.values.resolve(parameters))

    def create_tagged(self, operation: str, resource_type: str, own_tags: dict[str, str], **parameters: Any) -> Json:
        """Tags go in the creating call, so a run that is cut off leaves nothing that the next cannot find."""
        return self.ec2(operation, TagSpecifications=tag_specifications(resource_type, own_tags), **parameters)

    def find(self, kind: str, name: str, want_tags: dict[str, str]) -> Json | None:
        """Return the cluster's own resource, with its tags brought up to date."""
        resource = self.owned.get(kind, name)
        if resource is not None:
            self.retag(kind, name, resource, want_tags)
        return resource

    def retag(self, kind: str, name: str, resource: Json, want: dict[str, str]) -> None:
        have = tags_of(resource)
        lacking = differing(have, want)
        if lacking and self.updates(
            kind, name, {"tags": {k: have[k] for k in lacking if k in have}}, {"tags": lacking}
        ):
            self.ec2("create_tags", Resources=[resource[KINDS[kind][2]]], Tags=tag_list(lacking))
