"""What the parts of the teardown share: telling what is the cluster's, and deleting it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .....module_utils.aws.errors import refusal
from .....module_utils.aws.session import Aws, AwsError, Json
from .....module_utils.common import tags
from ....manifest.spec import Cluster
from ....provider.removal import InUseError, Removal
from ..live.ec2 import KINDS, Selection, describe_all, state_of, tags_of

# AWS's load balancer controller marks what it makes with this, and not with the ownership tag.
BALANCER_CONTROLLER_TAG = "elbv2.k8s.aws/cluster"

# Several questions are asked of each of these kinds, and one listing of the region answers them all.
_LISTED_WHOLE = ("internet_gateway", "route_table", "security_group", "subnet", "vpc", "vpc_endpoint")
_GONE = ("NotFound", "NoSuchEntity", "Gateway.NotAttached")
_IN_USE = (
    "DeleteConflict",
    "DependencyViolation",
    "IncorrectInstanceState",
    "IncorrectState",
    "InUse",
    "InvalidState",
    "ScalingActivityInProgress",
)
# Only the message tells these from other errors with the same code: an interface that is still attached, and an
# address whose association has not quite gone.
_IN_USE_BY_CALL = {
    "delete_network_interface": "currently in use",
    "release_address": "permission to access the specified resource",
}


@dataclass(frozen=True)
class Account:
    aws: Aws
    cluster: Cluster
    # The names and ARNs of the balancers and target groups that have been seen to be the cluster's.
    known_own: set[str] = field(default_factory=set)

    def owns(self, live_tags: Mapping[str, str]) -> bool:
        if tags.ownership(self.cluster.name) in live_tags:
            return live_tags[tags.ownership(self.cluster.name)] == "owned"
        return live_tags.get(BALANCER_CONTROLLER_TAG) == self.cluster.name

    def find(self, kind: str, selection: Selection) -> list[Json]:
        """Describe resources, also those that are being deleted: they still hold what they depend on."""
        if not all(selection.values()):
            return []
        listed = describe_all(self.aws, kind, selection)
        return [resource for resource in listed if state_of(resource) not in ("deleted", "failed")]

    def every(self, kind: str) -> list[Json]:
        return self.find(kind, {})

    def tagged(self, kind: str, ownership: str) -> list[Json]:
        key = tags.ownership(self.cluster.name)
        listed = self.every(kind) if kind in _LISTED_WHOLE else self.find(kind, {f"tag:{key}": ownership})
        return [resource for resource in listed if tags_of(resource).get(key) == ownership]

    def own(self, kind: str) -> list[Json]:
        return self.tagged(kind, "owned")

    def own_ids(self, kind: str) -> list[str]:
        return [id_of(kind, resource) for resource in self.own(kind)]

    def delete(self, service: str, operation: str, **parameters: Any) -> None:
        """Make a deleting call. What is gone already is no failure: lists lag, and the SDK may send a call twice."""
        try:
            answer = self.aws.call(service, operation, **parameters)
            # DeleteVpcEndpoints succeeds, and lists what it has refused.
            for refused in answer.get("Unsuccessful", []):
                raise refusal(f"{service}:{operation.title().replace('_', '')}", refused)
        except AwsError as error:
            if any(part in error.code for part in _IN_USE) or error.matches(_IN_USE_BY_CALL.get(operation, ())):
                raise InUseError(error.detail) from None
            if not any(part in error.code for part in _GONE) and "name not found" not in error.detail:
                raise

    def ask(self, service: str, operation: str, **parameters: Any) -> Json:
        """Read what only gives early warning. Return nothing if the thing has gone, or the operator may not ask."""
        try:
            return self.aws.call(service, operation, **parameters)
        except AwsError as error:
            if error.denied or any(part in error.code for part in _GONE):
                return {}
            raise

    def removal(self, kind: str, resource: Json) -> Removal:
        """Return the removal of what EC2 deletes in one call that takes its id."""
        remove = partial(self.delete, "ec2", KINDS[kind].delete, **{KINDS[kind].id_key: id_of(kind, resource)})
        return removal_of(kind, resource, remove)

    def removals(self, *kinds: str) -> list[Removal]:
        return [self.removal(kind, resource) for kind in kinds for resource in self.own(kind)]


def removal_of(kind: str, resource: Json, remove: partial[None]) -> Removal:
    return Removal(kind, title_of(kind, resource), None if state_of(resource) == "deleting" else remove)


def title_of(kind: str, resource: Json) -> str:
    name = tags_of(resource).get("Name") or resource.get("GroupName")
    identifier = id_of(kind, resource)
    return f"{name} ({identifier})" if name else identifier


def id_of(kind: str, resource: Json) -> str:
    return str(resource[KINDS[kind].id_key])
