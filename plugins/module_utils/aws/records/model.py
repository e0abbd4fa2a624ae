"""The Route 53 records that a caller asks for, and the result of reconciling them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...common.changes import Change

Failover = Literal["primary", "secondary"]

DEFAULT_TTL = 300


@dataclass(frozen=True)
class Zone:
    """A hosted zone. The name has no final dot. A zone whose id is a placeholder is taken to be empty."""

    id: str
    name: str
    private: bool = False
    # How many record sets it had when it was found, if Route 53 has told.
    size: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Alias:
    """Without `zone_id` the target is another record of the same zone."""

    dns_name: str
    zone_id: str | None = None
    evaluate_target_health: bool | None = None


@dataclass(frozen=True)
class GeoLocation:
    continent: str | None = None
    country: str | None = None
    subdivision: str | None = None


@dataclass(frozen=True)
class GeoProximity:
    """Where the resource is: in a region, in a Local Zone group, or at coordinates. A `bias` of None stays as it is."""

    region: str | None = None
    local_zone_group: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    bias: int | None = None


@dataclass(frozen=True)
class CidrRouting:
    collection_id: str
    location: str


@dataclass(frozen=True)
class ZoneAffinity:
    location_type: str
    location_id: str


@dataclass(frozen=True)
class Record:
    """A record set, known by its name, type and identifier. It has `values` or an `alias`.

    An `identifier` goes with one routing policy, which is one of the fields from `weight` to `zone_affinity`.
    A `ttl` or `health_check_id` of None stays as it is; an empty `health_check_id` removes the check.
    An `absent` record stays if it is an alias of `unless_alias_of`.
    """

    name: str
    type: str
    values: Sequence[str] = ()
    ttl: int | None = None
    alias: Alias | None = None
    identifier: str | None = None
    weight: int | None = None
    latency_region: str | None = None
    failover: Failover | None = None
    geolocation: GeoLocation | None = None
    multivalue: bool = False
    geoproximity: GeoProximity | None = None
    cidr_routing: CidrRouting | None = None
    zone_affinity: ZoneAffinity | None = None
    health_check_id: str | None = None
    absent: bool = False
    unless_alias_of: str | None = None


@dataclass(frozen=True)
class RecordsResult:
    """`change_ids` has one id for each batch that was sent."""

    changes: tuple[Change, ...]
    change_ids: tuple[str, ...] = ()
