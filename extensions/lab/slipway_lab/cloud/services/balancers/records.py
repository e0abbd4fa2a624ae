"""Network Load Balancers, their listeners and their target groups, as they are kept."""

from dataclasses import dataclass, field
from typing import TypeVar

from ...errors import AwsError, require
from ...messages import Json
from ...world import Region
from .placement import Placement


@dataclass
class Record:
    arn: str
    settings: Json
    """In the shape that the Describe call gives."""
    attributes: dict[str, str]
    tags: dict[str, str] = field(default_factory=dict, kw_only=True)


@dataclass
class Balancer(Record):
    placement: Placement
    born_with_groups: bool


@dataclass
class Listener(Record):
    extra_certificates: list[str] = field(default_factory=list)

    @property
    def group_arns(self) -> list[str]:
        return [each["TargetGroupArn"] for each in self.settings["DefaultActions"][0]["ForwardConfig"]["TargetGroups"]]


@dataclass
class Target:
    zone: str
    registered_at: float
    draining: bool = False


@dataclass
class TargetGroup(Record):
    targets: dict[tuple[str, int], Target] = field(default_factory=dict)


Kind = TypeVar("Kind", bound=Record)
_MISSING_CODES = {Balancer: "LoadBalancerNotFound", Listener: "ListenerNotFound", TargetGroup: "TargetGroupNotFound"}


class Records(dict[str, Record]):
    """By ARN."""


def every(region: Region, kind: type[Kind]) -> list[Kind]:
    return [record for record in region.state(Records).values() if isinstance(record, kind)]


def get(region: Region, kind: type[Kind], arn: str) -> Kind:
    record = region.state(Records).get(arn)
    if not isinstance(record, kind):
        raise AwsError(_MISSING_CODES[kind], f"{arn} does not exist.")
    return record


def get_any(region: Region, arn: str) -> Record:
    kind: type[Record] = TargetGroup if ":targetgroup/" in arn else Listener if ":listener/" in arn else Balancer
    return get(region, kind, arn)


def named(region: Region, kind: type[Kind], name: str) -> Kind | None:
    names = ("LoadBalancerName", "TargetGroupName")
    return next((each for each in every(region, kind) if name in map(each.settings.get, names)), None)


def selected(region: Region, kind: type[Kind], arns: list[str], names: list[str]) -> list[Kind]:
    require(not (arns and names), "ValidationError", "Names and ARNs cannot be given together.")
    # An unknown name stands in for its own ARN, so as not to be found.
    arns = arns or [record.arn if (record := named(region, kind, name)) else name for name in names]
    return [get(region, kind, arn) for arn in arns] or every(region, kind)


def listeners_of(region: Region, balancer_arn: str) -> list[Listener]:
    return [each for each in every(region, Listener) if each.settings["LoadBalancerArn"] == balancer_arn]


def balancers_using(region: Region, group_arn: str) -> list[str]:
    return sorted(
        {each.settings["LoadBalancerArn"] for each in every(region, Listener) if group_arn in each.group_arns}
    )
