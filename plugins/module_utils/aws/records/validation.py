"""The checks of a list of records that need no call to AWS."""

from collections.abc import Iterator, Sequence

from ..placeholders import is_placeholder, placeholder_problems
from ..problems import choice_problems, located, range_problems, repeated
from .markers import is_marker
from .model import GeoLocation, Record, Zone
from .names import canonical, is_within, name_problems, readable
from .record_sets import Key, routing_fields
from .values import TEXT_TYPES, TYPES, value_problems

_POLICIES = "weight, latency_region, failover, geolocation or multivalue"
_CONTINENTS = ("AF", "AN", "AS", "EU", "NA", "OC", "SA")
_MOST_VALUES = 400


def request_problems(zone: Zone, records: Sequence[Record], check: bool) -> Iterator[str]:
    yield from placeholder_problems([zone.id], check)
    ttls: dict[Key, set[int]] = {}
    for record in records:
        problems = [*name_problems(record.name), *choice_problems("type", record.type, TYPES)]
        problems = problems or list(_position_problems(record, canonical(zone.name)))
        if not problems and not record.absent:
            problems = [*_content_problems(record, check), *_routing_problems(record)]
            if record.identifier and record.ttl is not None:
                ttls.setdefault(Key.wanted(record)._replace(identifier=""), set()).add(record.ttl)
        yield from located(f"{record.name} {record.type}", problems)
        if is_marker(zone, Key.wanted(record)):
            yield f"{record.name}: names under _slipway hold ownership markers. Choose another."
    for key in repeated(map(Key.wanted, records)):
        yield f"{key}: it is listed more than once. Put all of its values in one entry."
    for key, stated in ttls.items():
        if len(stated) > 1:
            yield f"{key}: its records differ in ttl, and Route 53 keeps one for them all. Give them the same."


def _position_problems(record: Record, apex: str) -> Iterator[str]:
    name = canonical(record.name)
    if not is_within(name, apex):
        yield f"the name is not in the zone {apex}. Give it in full, such as {readable(name).split('.')[0]}.{apex}."
    elif record.absent:
        if name == apex and record.type in ("NS", "SOA"):
            yield "a zone cannot lose its own NS or SOA record. Leave it out of the list."
    elif name == apex and record.type == "CNAME":
        yield "a CNAME cannot be at the top of the zone. Use an A or AAAA record with an alias."
    elif name != apex and record.type == "SOA":
        yield f"an SOA record belongs at the top of the zone. Name it {apex}."
    elif name.startswith("\\052.") and record.type == "NS":
        yield "an NS record cannot be a wildcard. Delegate each name on its own."


def _content_problems(record: Record, check: bool) -> Iterator[str]:
    if bool(record.values) == bool(record.alias):
        yield "it needs either values or an alias. Give one of them, or mark the record absent."
    elif record.alias:
        yield from placeholder_problems([record.alias.dns_name, record.alias.zone_id], check)
        if not is_placeholder(record.alias.dns_name):
            yield from located("the alias target", name_problems(record.alias.dns_name))
        if record.ttl is not None:
            yield "an alias has its target's TTL. Leave ttl out."
        if record.type in ("NS", "SOA") or record.multivalue:
            yield "an NS, SOA or multivalue record cannot be an alias. Give values."
    else:
        yield from range_problems("ttl", record.ttl, 0, 2**31 - 1)
        if record.type not in TEXT_TYPES:  # In a TXT value, ${...} is ordinary text.
            yield from placeholder_problems(record.values, check)
        for value in record.values:
            yield from value_problems(record.type, value)
        most = 1 if record.type in ("CNAME", "SOA") or record.multivalue else _MOST_VALUES
        if len(record.values) > most:
            yield f"it has {len(record.values)} values, and may have {most}. Use several records with identifiers."


def _routing_problems(record: Record) -> Iterator[str]:
    policies = routing_fields(record)
    if len(policies) > 1:
        yield f"it has more than one routing policy. Keep one of {_POLICIES}."
    elif policies and not record.identifier:
        yield "a routing policy needs an identifier, to tell the records of one name apart. Give one."
    elif record.identifier and not policies:
        yield f"an identifier needs a routing policy. Give one of {_POLICIES}."
    elif policies and (record.type in ("NS", "SOA") or (record.multivalue and record.type == "CNAME")):
        yield f"a record of type {record.type} cannot have this routing policy. Leave it out."
    yield from range_problems("weight", record.weight, 0, 255)
    yield from range_problems("the identifier's length", len(record.identifier or ""), 0, 128)
    if record.geolocation:
        yield from _geolocation_problems(record.geolocation)


def _geolocation_problems(place: GeoLocation) -> Iterator[str]:
    if bool(place.continent) == bool(place.country) or (place.subdivision and not place.country):
        yield "geolocation takes a continent, a country, or a country and a subdivision. Give one of these."
    elif place.country and place.country != "*" and not (len(place.country) == 2 and place.country.isalpha()):
        yield f"the country is {place.country}. Use a two-letter code in quotes, or * for everywhere else."
    yield from choice_problems("the continent", place.continent and place.continent.upper(), _CONTINENTS)
