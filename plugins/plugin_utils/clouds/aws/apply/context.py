"""The state of one apply or preview on AWS, and the reconciler of plain EC2 resources."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from .....module_utils.aws.errors import AnswerLostError
from .....module_utils.aws.security_groups.model import RuleCount
from .....module_utils.aws.session import BRIEF_PATIENCE, Aws, Json
from .....module_utils.aws.tags import tag_list, tag_specifications
from .....module_utils.common.changes import differing
from ....provider.context import ApplyContext
from ..live.ec2 import KINDS, Owned, describe, owned_by, tags_of
from ..model.plain import Resource

_NEW_KINDS = (
    *("Allocation", "EgressOnlyInternetGateway", "ElasticIp", "Gateway", "InternetGateway", "LaunchTemplate"),
    *("NatGateway", "NetworkInterface", "RouteTable", "SecurityGroup", "Subnet", "Vpc", "VpcEndpoint"),
)
# EC2 may not yet show something that was just made. The code depends on the call as well as on the kind.
NOT_YET_VISIBLE = (
    *(f"Invalid{kind}ID.NotFound" for kind in _NEW_KINDS),
    *(f"Invalid{kind}.NotFound" for kind in ("Group", "Volume", "VpcEndpoint")),
    "Gateway.NotAttached",
    "InvalidLaunchTemplateName.NotFoundException",
    "NatGatewayNotFound",
)
# Auto Scaling tries a launch before it accepts a group, and what was just made takes a while to reach it.
# Only the message tells these from other validation errors.
NOT_YET_USABLE = (
    "does not exist",
    "Invalid IAM Instance Profile",
    "InvalidLaunchTemplate",
    "may not be valid",
    "name not found",
)
CREATE_ATTEMPTS = 3


@dataclass
class AwsContext(ApplyContext):
    aws: Aws
    owned: Owned
    # The ids of the batches that it has sent to Route 53.
    record_changes: list[str] = field(default_factory=list)
    # The kind and id of each EC2 resource that it has made, and has not yet seen listed.
    unlisted: list[tuple[str, str]] = field(default_factory=list)
    # Of the security groups that gain rules.
    rule_counts: tuple[RuleCount, ...] = ()
    # Whether the operator may not turn on a group's metrics.
    metrics_denied: bool = False
    # As in Cloud.discover.
    outline: bool = False
    # As in Restraint.
    beside_kops: bool = False
    # Reads the ids of the workers that kOps had started.
    kops_workers: Callable[[], list[str]] = list

    @property
    def spares_kops(self) -> bool:
        """Whether to leave out the records, roles and groups on which kOps' control plane relies."""
        return self.beside_kops and not self.preview

    def ec2(self, operation: str, **parameters: Any) -> Json:
        return self.aws.eventually(NOT_YET_VISIBLE, "ec2", operation, **self.values.resolve(parameters))

    def scaling(self, operation: str, **parameters: Any) -> Json:
        return self.aws.eventually(NOT_YET_USABLE, "autoscaling", operation, **parameters)

    def create_tagged(self, kind: str, own_tags: dict[str, str], **parameters: Any) -> Json:
        """Create a resource with its tags in one call, so that an interrupted run leaves nothing untagged."""
        # All of a cluster's key pairs have the same Name tag.
        identity = {"key-name": parameters["KeyName"]} if kind == "key_pair" else {"tag:Name": own_tags.get("Name", "")}
        for _attempt in range(CREATE_ATTEMPTS - 1):
            with suppress(AnswerLostError):
                return self._send_creation(kind, own_tags, parameters)
            for __ in self.aws.attempts(BRIEF_PATIENCE):
                if made := describe(self.aws, kind, {**owned_by(self.plan.cluster.name), **identity}):
                    return made[0]
        return self._send_creation(kind, own_tags, parameters)

    def _send_creation(self, kind: str, own_tags: dict[str, str], parameters: Json) -> Json:
        api = KINDS[kind]
        answer = self.ec2(api.create, TagSpecifications=tag_specifications(api.tagged_as, own_tags), **parameters)
        # Some calls answer with the description itself.
        made = dict(answer.get(api.list_key.removesuffix("s"), answer))
        self.unlisted.append((kind, made[api.id_key]))
        return made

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
