"""Which DNS records are the cluster's. Route 53 has no tags on records, so the store lists what was written.

A name that someone has since pointed elsewhere, as at a cluster that replaces this one, is theirs.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial

from .....module_utils.aws.records.live import read_names
from .....module_utils.aws.records.model import Zone
from .....module_utils.aws.records.names import canonical
from .....module_utils.aws.records.reconcile import send_batch
from .....module_utils.aws.records.record_sets import Key, described
from .....module_utils.aws.records.values import comparable
from .....module_utils.aws.records.zones import ZoneNotFound, find_zone
from .....module_utils.aws.session import Aws, AwsError, Json
from .....module_utils.common.store import layout
from .....module_utils.common.store.base import Store, damaged, read_record, record_text
from ....provider.removal import InUseError, Removal
from ....provider.store_checks import known_to_hold
from ..model import edge
from .context import AwsContext


@dataclass(frozen=True, order=True)
class Claim:
    """The record is the cluster's as long as it leads to nothing but `targets`."""

    zone: str
    name: str
    type: str
    targets: tuple[str, ...]


def read_claims(store: Store) -> list[Claim]:
    try:
        listed = (read_record(store, layout.RECORDS) or {"records": []})["records"]
        return [Claim(entry["zone"], entry["name"], entry["type"], tuple(entry["targets"])) for entry in listed]
    except (KeyError, TypeError):
        raise damaged(store, layout.RECORDS, "Delete it.") from None


def purge_stale_records(context: AwsContext, store: Store, zone: Zone | None) -> None:
    current = []
    for record in edge.records(context.plan, context.values.resolve):
        if not record.absent:
            targets = [record.alias.dns_name] if record.alias else sorted(record.values)
            current.append(Claim(zone.id if zone else "", canonical(record.name), record.type, tuple(targets)))
    planned = {(claim.zone, claim.name, claim.type) for claim in current}
    known_to_hold(store, {layout.RECORDS: _text_of(current)})
    earlier = read_claims(store)
    with_ipv6_gone = {(claim.zone, claim.name, "AAAA") for claim in current}
    stale = [claim for claim in earlier if (claim.zone, claim.name, claim.type) not in planned | with_ipv6_gone]
    # Machines with an older config call these, and resolvers may still ask a former zone. destroy.yml removes them.
    names = {claim.name for claim in current}
    internal = f".internal.{context.plan.cluster.name}"
    kept = [claim for claim in stale if claim.name.endswith(internal) or claim.name in names]
    going = [claim for claim in stale if claim not in kept]
    for removal in record_removals(context.aws, existing_zones(context.aws, going), going):
        if context.makes(removal.change) and removal.remove:
            removal.remove()
    if current or earlier:
        context.put_file(store, "DNS records", layout.RECORDS, _text_of([*current, *kept]))


def _text_of(claims: list[Claim]) -> bytes:
    return record_text({"records": [asdict(claim) for claim in sorted(set(claims))]})


def record_removals(aws: Aws, zones: list[Zone], claims: list[Claim]) -> list[Removal]:
    removals = []
    for zone in zones:
        in_zone = [claim for claim in claims if claim.zone == zone.id]
        live = read_names(aws, zone, (claim.name for claim in in_zone))
        own = {}
        for claim in in_zone:
            key = Key(claim.name, claim.type, "")
            if key in live and _leads_only_to(described(live[key]), claim):
                own[str(key)] = live[key]
        remove_all = partial(_remove, aws, zone, own)
        removals += [Removal("record", name, partial(remove_all, [name]), remove_all=remove_all) for name in own]
    return removals


def _remove(aws: Aws, zone: Zone, record_sets: dict[str, Json], names: list[str]) -> None:
    """Route 53 deletes a set only if it is still as it was read, so one that leads elsewhere by now stays."""
    try:
        send_batch(aws, zone, [{"Action": "DELETE", "ResourceRecordSet": record_sets[name]} for name in names])
    except AwsError as error:
        if error.code != "InvalidChangeBatch":
            raise
        raise InUseError(str(error)) from None


def existing_zones(aws: Aws, claims: Iterable[Claim]) -> list[Zone]:
    zones = []
    for zone_id in sorted({claim.zone for claim in claims}):
        with suppress(ZoneNotFound):
            zones.append(find_zone(aws, zone_id=zone_id))
    return zones


def _leads_only_to(record: dict[str, list[str]], claim: Claim) -> bool:
    if "alias" in record:
        return str(record["alias"]).removeprefix("dualstack.") in claim.targets
    # A planned claim lists balancers' names and the addresses of both families.
    targets = (target for target in claim.targets if claim.type != "AAAA" or ":" in target)
    return set(record["values"]) <= {comparable(claim.type, target) for target in targets}
