"""The cluster's records. A record set is the cluster's own if its description is the cluster's tag."""

from .....module_utils.common.errors import SlipwayError
from ..connection import DNS, Json
from ..lookups import record_sets, record_title
from .context import OpenStackContext


class Records:
    def __init__(self, context: OpenStackContext, zone: Json) -> None:
        self._context = context
        self._path = f"/zones/{zone['id']}/recordsets"
        self._live = {record_title(record): record for record in record_sets(context.api, zone)}

    def ensure(self) -> None:
        context = self._context
        for title, body in context.values.resolve(context.requests.records).items():
            want = {"records": sorted(body["records"]), "ttl": body["ttl"]}
            live = self._live.get(title) or self._live.get(record_title({**body, "type": "CNAME"}))
            if live is None:
                if context.adds("dns_record", title, **want):
                    context.api.call(DNS, "POST", self._path, body)
            elif live["description"] != context.tag or live["type"] != body["type"]:
                raise SlipwayError(
                    f"The zone has a record {record_title(live)} that is not this cluster's. Delete it; "
                    f"or to hand it over, make it an {body['type']} record with the description {context.tag}."
                )
            elif context.updates("dns_record", title, {**live, "records": sorted(live["records"])}, want):
                context.api.call(DNS, "PUT", f"{self._path}/{live['id']}", want)

    def remove_unused(self) -> None:
        context = self._context
        for title, record in self._live.items():
            is_stale = record["description"] == context.tag and title not in context.requests.records
            if is_stale and context.deletes("dns_record", title):
                context.api.delete(DNS, f"{self._path}/{record['id']}")
