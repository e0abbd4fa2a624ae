"""The options of `route53_records`, and what they mean."""

from __future__ import annotations

from ..problems import refuse
from ..session import Json
from ..task import STATE_OPTION
from .model import Alias, GeoLocation, Record

OPTIONS: Json = {
    "zone": {"type": "str"},
    "zone_id": {"type": "str"},
    "private_zone": {"type": "bool"},
    "vpc_id": {"type": "str"},
    "records": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "name": {"type": "str", "required": True},
            "type": {"type": "str", "required": True},
            # As a list option, Ansible would cut a lone TXT value at its commas.
            "values": {"type": "raw"},
            "ttl": {"type": "int"},
            "alias": {
                "type": "dict",
                "options": {
                    "dns_name": {"type": "str", "required": True},
                    "zone_id": {"type": "str"},
                    "evaluate_target_health": {"type": "bool"},
                },
            },
            "identifier": {"type": "str"},
            "weight": {"type": "int"},
            "latency_region": {"type": "str"},
            "failover": {"type": "str", "choices": ["primary", "secondary"]},
            "geolocation": {
                "type": "dict",
                "options": {"continent": {"type": "str"}, "country": {"type": "str"}, "subdivision": {"type": "str"}},
            },
            "multivalue": {"type": "bool", "default": False},
            "health_check_id": {"type": "str"},
            "state": STATE_OPTION,
        },
    },
    "wait": {"type": "bool", "default": False},
    "wait_timeout": {"type": "int", "default": 300},
}


def records_from(params: Json) -> list[Record]:
    refuse(
        f"{entry['name']} {entry['type']}: YAML read the value {value!r} as something other than text. Quote it."
        for entry in params["records"]
        for value in _values(entry)
        if not isinstance(value, str)
    )
    return [
        Record(
            entry["name"],
            entry["type"].upper(),
            [str(value) for value in _values(entry)],
            ttl=entry["ttl"],
            alias=Alias(**entry["alias"]) if entry["alias"] else None,
            identifier=entry["identifier"],
            weight=entry["weight"],
            latency_region=entry["latency_region"],
            failover=entry["failover"],
            geolocation=GeoLocation(**entry["geolocation"]) if entry["geolocation"] else None,
            multivalue=entry["multivalue"],
            health_check_id=entry["health_check_id"],
            absent=entry["state"] == "absent",
        )
        for entry in params["records"]
    ]


def _values(entry: Json) -> list[object]:
    values = entry["values"]
    return values if isinstance(values, list) else [] if values is None else [values]
