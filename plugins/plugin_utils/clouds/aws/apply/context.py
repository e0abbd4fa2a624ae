"""The state of one apply or preview on AWS, and the reconciler of plain EC2 resources."""

from dataclasses import dataclass, field
from typing import Any

from .....module_utils.aws.session import Aws, Json
from .....module_utils.aws.tags import tag_list, tag_specifications
from .....module_utils.common.changes import differing
from ....provider.context import ApplyContext
from ..live.ec2 import KINDS, Owned, tags_of
from ..model.plain import Resource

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
    owned: Owned
    # The ids of the batches that it has sent to Route 53.
    record_changes: list[str] = field(default_factory=list)

    def ec2(self, operation: str, **parameters: Any) -> Json:
        return self.aws.eventually(NOT_YET_VISIBLE, "ec2", operation, **self.values.resolve(parameters))

    def create_tagged(self, kind: str, own_tags: dict[str, str], **parameters: Any) -> Json:
        """Create a resource with its tags in one call, so that an interrupted run leaves nothing untagged."""
        api = KINDS[kind]
        answer = self.ec2(api.create, TagSpecifications=tag_specifications(api.tagged_as, own_tags), **parameters)
        # Some calls answer with the description itself.
        return dict(answer.get(api.list_key.removesuffix("s"), answer))

    def find(self, resource: Resource) -> Json | None:
        """Return the resource's description if it exists. Record its id, and bring its tags up to date."""
        live = self.owned.get(resource.kind, resource.name)
        if live is not None:
            self.values[resource.id] = live[KINDS[resource.kind].id_key]
            self.retag(resource.kind, resource.name, live, resource.tags)
        return live

    def create(self, resource: Resource, shown: Json | None = None, **more: Any) -> Json | None:
        """Create the resource and record its id; a preview returns None. `shown` is what the change lists of it."""
        if not self.creates(resource.kind, resource.name, **shown or {}):
            return None
        live = self.create_tagged(resource.kind, resource.tags, **resource.request | more)
        self.values[resource.id] = live[KINDS[resource.kind].id_key]
        return live

    def ensure(self, resource: Resource, **shown: Any) -> Json:
        """Find or create the resource. The description is empty in a preview, if it does not exist yet."""
        return self.find(resource) or self.create(resource, shown) or {}

    def retag(self, kind: str, name: str, resource: Json, want: dict[str, str]) -> None:
        have = tags_of(resource)
        lacking = differing(have, want)
        before = {key: have[key] for key in lacking if key in have}
        if lacking and self.updates(kind, name, {"tags": before}, {"tags": lacking}):
            self.ec2("create_tags", Resources=[resource[KINDS[kind].id_key]], Tags=tag_list(lacking))
