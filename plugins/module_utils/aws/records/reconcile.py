"""Reconciling the records of one hosted zone."""

from __future__ import annotations

from collections.abc import Sequence

from ...common.errors import SlipwayError
from ..ownership import Ownership, Purge
from ..problems import refuse
from ..session import Aws, AwsError, Json
from .batching import pack
from .conflicts import supersedes
from .live import read_domain, read_names
from .markers import marked, marker_name, owner_domain
from .model import Record, RecordsResult, Zone
from .names import canonical
from .plan import Planner, alias_targets
from .record_sets import Key, RecordSets, described
from .validation import request_problems


def reconcile_records(
    aws: Aws,
    zone: Zone,
    records: Sequence[Record],
    *,
    owner: str | None = None,
    purge: Purge = "none",
    check: bool = False,
) -> RecordsResult:
    """Write the records that differ, in one atomic batch if they fit in one.

    With an `owner`, each record that is created gets a TXT marker (see `markers`). Without one, the zone gains
    nothing but the records themselves.
    """
    ownership = Ownership(owner, purge)
    refuse(ownership.problems(), request_problems(zone, records, check))
    have, markers = _read(aws, zone, records, ownership)
    plans = Planner(zone, ownership, markers).plan(records, have)
    batches = pack(plans)
    change_ids = [] if check else [send_batch(aws, zone, batch) for batch in batches]
    return RecordsResult(tuple(change for plan in plans for change in plan.changes), tuple(filter(None, change_ids)))


def wait_until_in_sync(aws: Aws, change_ids: Sequence[str], timeout: float = 300) -> None:
    """Return once all of Route 53's name servers answer with these changes."""
    pending = list(change_ids)
    for __ in aws.attempts(timeout):
        while pending and aws.call("route53", "get_change", Id=pending[-1])["ChangeInfo"]["Status"] == "INSYNC":
            pending.pop()
        if not pending:
            return
    raise SlipwayError(
        f"Route 53 took the records, but the change {pending[-1]} is still pending after {timeout:g} seconds. "
        "It needs no second run; to wait for it next time, allow longer."
    )


def _read(
    aws: Aws, zone: Zone, records: Sequence[Record], ownership: Ownership
) -> tuple[RecordSets, dict[Key, list[Json]]]:
    if ownership.purge == "all":
        have = read_domain(aws, zone, canonical(zone.name))
        return have, marked(zone, have)
    listed = {Key.wanted(record): record for record in records}
    names = {key.name for key in (*listed, *alias_targets(zone, records))}
    owner = ownership.owner
    if owner and ownership.purge == "owned":
        markers = marked(zone, read_domain(aws, zone, owner_domain(zone, owner)), owner)
        return read_names(aws, zone, names | {key.name for key in markers}), markers
    have = read_names(aws, zone, names)
    if not owner:
        return have, {}
    # With nothing to purge, only the markers of records that are about to go matter.
    leaving = [key for key, record in listed.items() if record.absent]
    for new in listed:
        earlier_forms = (Key(new.name, record_type, "") for record_type in (new.type, "CNAME"))
        leaving += [old for old in earlier_forms if old in have and supersedes(new, old)]
    return have, marked(zone, read_names(aws, zone, (marker_name(zone, owner, key) for key in leaving)), owner)


def send_batch(aws: Aws, zone: Zone, batch: list[Json]) -> str | None:
    try:
        sent = aws.call("route53", "change_resource_record_sets", HostedZoneId=zone.id, ChangeBatch={"Changes": batch})
    except AwsError as error:
        # When an answer is lost the SDK sends the batch again, and Route 53 refuses the repeat.
        if error.code == "InvalidChangeBatch" and _is_applied(aws, zone, batch):
            return None
        raise
    return str(sent["ChangeInfo"]["Id"]).rpartition("/")[2]


def _is_applied(aws: Aws, zone: Zone, batch: list[Json]) -> bool:
    outcome: dict[Key, Json | None] = {}
    for edit in batch:
        record_set = edit["ResourceRecordSet"]
        outcome[Key.found(record_set)] = None if edit["Action"] == "DELETE" else described(record_set)
    have = read_names(aws, zone, (key.name for key in outcome))
    return all(expected == (described(have[key]) if key in have else None) for key, expected in outcome.items())
