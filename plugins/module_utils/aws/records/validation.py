"""What is wrong with a list of records, as far as that shows without reading the zone."""

from __future__ import annotations

from collections.abc import Sequence

from ..placeholders import is_placeholder, placeholder_problems
from ..problems import choice_problems, located, range_problems, repeated
from .model import TYPES, GeoLocation, Record, Zone
from .names import canonical, is_within, name_problems, readable
from .record_sets import Key, routing_fields
from .values import TEXT_TYPES, value_problems

_POLICIES = "weight, latency_region, failover, geolocation or multivalue"
_CONTINENTS = ("AF", "AN", "AS", "EU", "NA", "OC", "SA")
_MOST_VALUES = 400


def request_problems(zone: Zone, records: Sequence[Record], check: bool) -> list[str]:
    problems = placeholder_problems([zone.id], check)
    ttls: dict[Key, set[int]] = {}
    for record in records:
        found = _identity_problems(record, zone)
        if not found and not record.absent:
            found = _content_problems(record, check) + _routing_problems(record)
            if record.identifier and record.ttl is not None:
                ttls.setdefault(Key.wanted(record)._replace(identifier=""), set()).add(record.ttl)
        problems += located(f"{record.name} {record.type}", found)
    for key in repeated(map(Key.wanted, records)):
        problems.append(f"{key}: it is listed more than once. Put all of its values in one entry.")
    for key in (key for key, stated in ttls.items() if len(stated) > 1):
        problems.append(f"{key}: its records differ in ttl, and Route 53 keeps one for them all. Give them the same.")
    return problems


def _identity_problems(record: Record, zone: Zone) -> list[str]:
    problems = name_problems(record.name) + choice_problems("type", record.type, TYPES)
    if problems:
        return problems
    name = canonical(record.name)
    apex = canonical(zone.name)
    if not is_within(name, apex):
        return [f"the name is not in the zone {apex}. Give it in full, such as {readable(name).split('.')[0]}.{apex}."]
    if name == apex and record.absent and record.type in ("NS", "SOA"):
        return ["a zone cannot lose its own NS or SOA record. Leave it out of the list."]
    if record.absent:
        return []
    if name == apex and record.type == "CNAME":
        return ["a CNAME cannot be at the top of the zone. Use an A or AAAA record with an alias."]
    if name != apex and record.type == "SOA":
        return [f"an SOA record belongs at the top of the zone. Name it {apex}."]
    if name.startswith("\\052.") and record.type == "NS":
        return ["an NS record cannot be a wildcard. Delegate each name on its own."]
    return []


def _content_problems(record: Record, check: bool) -> list[str]:
    if bool(record.values) == bool(record.alias):
        return ["it needs either values or an alias. Give one of them, or mark the record absent."]
    if record.alias:
        target = record.alias.dns_name
        problems = placeholder_problems([target, record.alias.zone_id], check)
        problems += [] if is_placeholder(target) else located("the alias target", name_problems(target))
        if record.ttl is not None:
            problems.append("an alias has its target's TTL. Leave ttl out.")
        if record.type in ("NS", "SOA") or record.multivalue:
            problems.append("an NS, SOA or multivalue record cannot be an alias. Give values.")
        return problems
    problems = range_problems("ttl", record.ttl, 0, 2**31 - 1)
    # In text, ${...} is only text.
    problems += [] if record.type in TEXT_TYPES else placeholder_problems(record.values, check)
    problems += [problem for value in record.values for problem in value_problems(record.type, value)]
    most = 1 if record.type in ("CNAME", "SOA") or record.multivalue else _MOST_VALUES
    if len(record.values) > most:
        problems.append(
            f"it has {len(record.values)} values, and may have {most}. Use several records with identifiers."
        )
    return problems


def _routing_problems(record: Record) -> list[str]:
    policies = routing_fields(record)
    if len(policies) > 1:
        return [f"it has more than one routing policy. Keep one of {_POLICIES}."]
    if policies and not record.identifier:
        return ["a routing policy needs an identifier, to tell the records of one name apart. Give one."]
    if record.identifier and not policies:
        return [f"an identifier needs a routing policy. Give one of {_POLICIES}."]
    if policies and (record.type in ("NS", "SOA") or (record.multivalue and record.type == "CNAME")):
        return [f"a record of type {record.type} cannot have this routing policy. Leave it out."]
    return (
        range_problems("weight", record.weight, 0, 255)
        + range_problems("the identifier's length", len(record.identifier or ""), 0, 128)
        + choice_problems("failover", record.failover and record.failover.lower(), ("primary", "secondary"))
        + (_place_problems(record.geolocation) if record.geolocation else [])
    )


def _place_problems(place: GeoLocation) -> list[str]:
    if bool(place.continent) == bool(place.country) or (place.subdivision and not place.country):
        return ["geolocation takes a continent, a country, or a country and a subdivision. Give one of these."]
    if place.country and place.country != "*" and not (len(place.country) == 2 and place.country.isalpha()):
        return [f"the country is {place.country}. Use a two-letter code in quotes, or * for everywhere else."]
    return choice_problems("the continent", place.continent and place.continent.upper(), _CONTINENTS)
