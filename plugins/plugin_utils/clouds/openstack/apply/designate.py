"""The cluster's records. A record set is the cluster's own if its description is the cluster's tag."""

from __future__ import annotations

from .....module_utils.common.errors import SlipwayError
from ....core.waiting import Say, wait_for
from ..connection import DNS, Api, Json
from ..model.resources import RECORD_TTL
from .context import OpenStackContext


def record_sets(api: Api, zone: Json, **selection: str) -> list[Json]:
    found = api.listed(DNS, f"/zones/{zone['id']}/recordsets", "recordsets", limit="max", **selection)
    return [one for one in found if one["action"] != "DELETE"]


class Records:
    def __init__(self, run: OpenStackContext, zone: Json) -> None:
        self._run = run
        self._path = f"/zones/{zone['id']}/recordsets"
        self._live = record_sets(run.api, zone)

    def point(self) -> None:
        run = self._run
        for record in run.plan.records:
            name = f"{record.name}."
            title = f"{record.name} {record.type}"
            want = {"records": sorted(run.values.resolve(record.targets)), "ttl": RECORD_TTL}
            live = next(
                (one for one in self._live if one["name"] == name and one["type"] in (record.type, "CNAME")), None
            )
            if live is None:
                if run.adds("dns_record", title, **want):
                    run.api.call(
                        DNS, "POST", self._path, {"name": name, "type": record.type, "description": run.tag, **want}
                    )
            elif live["description"] != run.tag or live["type"] != record.type:
                raise SlipwayError(
                    f"The zone has a record {record.name} {live['type']} that is not this cluster's. "
                    f"Delete it; or to hand it over, make it an {record.type} record with the description {run.tag}."
                )
            elif run.updates("dns_record", title, {**live, "records": sorted(live["records"])}, want):
                run.api.call(DNS, "PUT", f"{self._path}/{live['id']}", want)

    def remove_unused(self) -> None:
        run = self._run
        wanted = {(f"{record.name}.", record.type) for record in run.plan.records}
        for one in self._live:
            is_stale = one["description"] == run.tag and (one["name"], one["type"]) not in wanted
            if is_stale and run.deletes("dns_record", f"{one['name'].rstrip('.')} {one['type']}"):
                run.api.delete(DNS, f"{self._path}/{one['id']}")


def wait_until_served(api: Api, zone: Json, tag: str, seconds: int, say: Say) -> None:
    def outstanding() -> list[str]:
        own = record_sets(api, zone, description=tag)
        return [f"{one['name']} is {one['status']}" for one in own if one["status"] != "ACTIVE"]

    wait_for("Designate", outstanding, seconds, say)
