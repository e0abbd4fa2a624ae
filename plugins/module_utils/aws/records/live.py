"""Reading only the parts of a zone that a task needs."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from ..placeholders import is_placeholder
from ..session import Aws, Json
from .model import Zone
from .names import canonical, is_within, listing_position, surely_before
from .record_sets import Key, RecordSets

_FULL_PAGE = 300
_SETS_PER_NAME = 10


def read_names(aws: Aws, zone: Zone, names: Iterable[str]) -> RecordSets:
    """Return every set that has one of these names.

    Each page starts at the first name that is still unread and covers every name up to its end. So a few names
    cost a call each at most, and many names never cost more than listing the zone.
    """
    wanted = set() if is_placeholder(zone.id) else set(names)
    if wanted and zone.size is not None and zone.size <= _FULL_PAGE:
        # Whatever the names, this is one request, whose answer a caller may share.
        page = aws.call("route53", "list_resource_record_sets", HostedZoneId=zone.id, MaxItems=str(_FULL_PAGE))
        if not page["IsTruncated"]:
            every = {Key.found(record_set): record_set for record_set in page["ResourceRecordSets"]}
            return {key: record_set for key, record_set in every.items() if key.name in wanted}
    unread = deque(sorted(wanted, key=listing_position))
    matching: RecordSets = {}
    while unread:
        first = unread.popleft()
        sets, following = _read_while(aws, zone, first, _SETS_PER_NAME * (len(unread) + 1), below=False)
        matching.update((key, record_set) for key, record_set in sets.items() if key.name in wanted)
        while unread and surely_before(first, unread[0]) and (following is None or surely_before(unread[0], following)):
            unread.popleft()
    return matching


def read_domain(aws: Aws, zone: Zone, domain: str) -> RecordSets:
    """Return every set at or below a name. They are next to each other in the listing."""
    if is_placeholder(zone.id):
        return {}
    sets, __ = _read_while(aws, zone, domain, _FULL_PAGE, below=True)
    return {key: record_set for key, record_set in sets.items() if is_within(key.name, domain)}


def _read_while(aws: Aws, zone: Zone, name: str, page_size: int, below: bool) -> tuple[RecordSets, str | None]:
    """Read from a name until the listing has left it. Also return the name that would come next."""
    sets: RecordSets = {}
    start: Json = {"StartRecordName": f"{name}."}
    while True:
        size = str(min(page_size, _FULL_PAGE))
        page = aws.call("route53", "list_resource_record_sets", HostedZoneId=zone.id, MaxItems=size, **start)
        sets.update((Key.found(record_set), record_set) for record_set in page["ResourceRecordSets"])
        if not page["IsTruncated"]:
            return sets, None
        following = canonical(page["NextRecordName"])
        if following != name and not (below and is_within(following, name)):
            return sets, following
        page_size = _FULL_PAGE
        start = {f"StartRecord{part}": page.get(f"NextRecord{part}") for part in ("Name", "Type", "Identifier")}
