"""Batches of changes to record sets, which are all or nothing, and the listing of the result."""

import heapq
import secrets
from datetime import UTC, datetime
from typing import Any

from ... import simulator
from ...calls import Call, rule
from ...errors import require
from ...messages import Json
from ..balancers.placement import AliasTargets
from . import record_sets
from .record_sets import ROUTING_POLICIES, Key, key_of, record_sets_of

_PAGE_SIZE = 300
_REFUSED = "InvalidChangeBatch"
# Alias targets that the lab has no model of, and so takes on trust.
_FOREIGN_TARGETS = (".cloudfront.net.", ".awsglobalaccelerator.com.", ".vpce.amazonaws.com.")


class _Changes(dict[str, Json]):
    """By id."""


def zone_named(call: Call, member: str = "HostedZoneId") -> Any:
    return simulator.backend("route53", call.region.partition).get_hosted_zone(call.params[member])


def new_change(call: Call) -> Json:
    change_id = f"C{secrets.token_hex(10).upper()}"
    change = {"Id": f"/change/{change_id}", "Status": "PENDING", "SubmittedAt": datetime.now(UTC)}
    call.cloud.state(_Changes)[change_id] = change
    call.cloud.later("route53", lambda: change.update(Status="INSYNC"))
    return dict(change)


@rule("route53", "GetChange")
def get_change(call: Call) -> Json:
    change = call.cloud.state(_Changes).get(call.params["Id"].rpartition("/")[2])
    require(change, "NoSuchChange", f"There is no change {call.params['Id']}.", 404)
    return {"ChangeInfo": change}


@rule("route53", "ChangeResourceRecordSets")
def change_record_sets(call: Call) -> Json:
    zone, batch = zone_named(call), call.params["ChangeBatch"].get("Changes", [])
    changes = [(each["Action"], record_sets.normalised(each["ResourceRecordSet"])) for each in batch]
    _check_batch(changes)
    stored = record_sets_of(call.cloud, zone)
    after = dict(stored)
    # AWS deletes first, whatever the order given.
    for action, record_set in sorted(changes, key=lambda change: change[0] != "DELETE"):
        _apply(zone, after, action, record_set)
    written = [record_set for action, record_set in changes if action != "DELETE"]
    _check_neighbours(zone, after, written)
    for record_set in written:
        _check_alias(call, zone, after, record_set)
    stored.clear()
    stored.update(after)
    return {"ChangeInfo": new_change(call)}


def _check_batch(changes: list[tuple[str, Json]]) -> None:
    require(changes, "InvalidInput", "A batch needs at least one change.")
    values = [
        value for action, each in changes for value in record_sets.values_of(each) * (2 if action == "UPSERT" else 1)
    ]
    require(max(len(values), len(changes)) <= 1000, _REFUSED, "Number of records limit of 1000 exceeded.")
    require(sum(map(len, values)) <= 32000, _REFUSED, "RDATA character limit of 32000 exceeded.")
    repeated = len({(action == "DELETE", key_of(each)) for action, each in changes}) < len(changes)
    require(not repeated, _REFUSED, "The batch changes one record set twice.")


def _apply(zone: Any, sets: dict[Key, Json], action: str, record_set: Json) -> None:
    key, name = key_of(record_set), record_set["Name"]
    label = f"resource record set [name='{name}', type='{record_set['Type']}']"
    require(action in ("CREATE", "DELETE", "UPSERT"), "InvalidInput", f"There is no action {action}.")
    require(f".{name}".endswith(f".{zone.name}"), _REFUSED, f"{name} is not permitted in zone {zone.name}")
    if action == "DELETE":
        require(key in sets, _REFUSED, f"Tried to delete {label} but it was not found")
        require(record_sets.same(sets.pop(key), record_set), _REFUSED, f"Tried to delete {label} but the values differ")
        require(name != zone.name or key[1] not in ("NS", "SOA"), _REFUSED, "A zone keeps its own NS and SOA records.")
    else:
        require(action == "UPSERT" or key not in sets, _REFUSED, f"Tried to create {label} but it already exists")
        record_sets.check_values(record_set)
        sets[key] = record_set


def _check_neighbours(zone: Any, sets: dict[Key, Json], written: list[Json]) -> None:
    by_name: dict[str, list[Json]] = {each["Name"]: [] for each in written}
    for record_set in sets.values():
        if record_set["Name"] in by_name:
            by_name[record_set["Name"]].append(record_set)
    for name, together in by_name.items():
        types = {each["Type"] for each in together}
        require("CNAME" not in types or name != zone.name, _REFUSED, f"A CNAME is not permitted at the apex {name}")
        require("CNAME" not in types or len(types) == 1, _REFUSED, f"A CNAME conflicts with other records at {name}")
        policies = {(each["Type"], *(policy in each for policy in ROUTING_POLICIES)) for each in together}
        require(len(policies) == len(types), _REFUSED, f"Records of one type at {name} need one routing policy.")


def _check_alias(call: Call, zone: Any, sets: dict[Key, Json], record_set: Json) -> None:
    alias = record_set.get("AliasTarget")
    if alias is None or alias["DNSName"].endswith(_FOREIGN_TARGETS):
        return
    target, kind = alias["DNSName"], record_set["Type"]
    if alias["HostedZoneId"] == zone.resource_id:
        wanted = (record_sets.sort_name(target), kind)
        found = target != record_set["Name"] and any(key[:2] == wanted for key in sets)
    else:
        balancer_zone = call.cloud.state(AliasTargets).get(target.removeprefix("dualstack.").removesuffix("."))
        found = balancer_zone == alias["HostedZoneId"] and kind in ("A", "AAAA")
    require(
        found,
        _REFUSED,
        f"Tried to create an alias to {target}, type {kind}, in zone {alias['HostedZoneId']}, but it was not found",
    )


@rule("route53", "ListResourceRecordSets")
def list_record_sets(call: Call) -> Json:
    params, sets = call.params, record_sets_of(call.cloud, zone_named(call))
    name = params.get("StartRecordName")
    require(name or "StartRecordType" not in params, "InvalidInput", "StartRecordType needs StartRecordName.")
    first = record_sets.sort_name(record_sets.canonical_name(name, "InvalidInput")) if name else ""
    start = (first, params.get("StartRecordType", ""), params.get("StartRecordIdentifier", ""))
    size = min(int(params.get("MaxItems", _PAGE_SIZE)), call.page_cap or _PAGE_SIZE, _PAGE_SIZE)
    found = [sets[key] for key in heapq.nsmallest(size + 1, (key for key in sets if key >= start))]
    following = found[size] if len(found) > size else {}
    return {
        "ResourceRecordSets": found[:size],
        "IsTruncated": bool(following),
        "NextRecordName": following.get("Name"),
        "NextRecordType": following.get("Type"),
        "NextRecordIdentifier": following.get("SetIdentifier"),
        "MaxItems": size,
    }
