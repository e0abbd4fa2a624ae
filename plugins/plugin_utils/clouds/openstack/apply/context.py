"""One pass over OpenStack."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .....module_utils.common.changes import Change
from ....core.references import Values
from ....core.waiting import Say
from ....model.plan import Plan
from ....provider.context import ApplyContext
from ..connection import Api, Json
from ..model.names import cluster_tag
from ..owned import KINDS, Owned, name_of
from .discovery import Discovery


@dataclass
class OpenStackContext(ApplyContext):
    api: Api
    plan: Plan
    survey: Discovery
    values: Values
    preview: bool
    say: Say
    timeout: int
    changes: list[Change] = field(default_factory=list)
    oversized: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    unbuilt: list[str] = field(default_factory=list)
    # What the changes take of each quota, less what they give back first.
    needs: list[dict[str, int]] = field(default_factory=list)
    # Whether the cloud is Terraform's, and is to stay so.
    for_terraform: bool = False

    @property
    def owned(self) -> Owned:
        return self.survey.owned

    @property
    def tag(self) -> str:
        return cluster_tag(self.plan.cluster.name)

    def needed(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for need in self.needs:
            total.update(need)
        return total

    def adds(self, kind: str, name: str, **after: Any) -> bool:
        """Like `creates`, for what counts against the quota of its kind."""
        self.needs.append({kind: 1})
        return self.creates(kind, name, **after)

    def post(self, kind: str, fields: Json) -> Json:
        service, path, key, _ = KINDS[kind]
        return dict(self.api.call(service, "POST", path, {key: self.values.resolve(fields)})[key])

    def put(self, kind: str, resource: Json, fields: Json) -> None:
        service, path, key, _ = KINDS[kind]
        self.api.call(service, "PUT", f"{path}/{resource['id']}", {key: self.values.resolve(fields)})

    def delete(self, kind: str, resource: Json) -> None:
        if self.deletes(kind, name_of(kind, resource)):
            self.api.delete(KINDS[kind].service, f"{KINDS[kind].path}/{resource['id']}")

    def ensure(self, kind: str, name: str, fields: Json, more_tags: Iterable[str] = ()) -> Json | None:
        """Return one of Neutron's resources, made from `fields` if need be; None if a preview would make it."""
        resource = self.owned.get(kind, name)
        wanted = {self.tag, *more_tags}
        if resource is None:
            if not self.adds(kind, name, **fields):
                return None
            own = (
                {"description": f"{name} {self.tag}"}
                if kind == "floating_ip"
                else {"name": name, "description": self.tag}
            )
            resource = self.post(kind, {**fields, **own})
            self._tag(kind, name, resource, wanted)
            return resource
        is_marked = wanted <= set(resource["tags"]) and (kind != "floating_ip" or resource["description"] == name)
        tagging = Change("update", kind, name, {"tags": resource["tags"]}, {"tags": sorted(wanted)})
        if not is_marked and self.makes(tagging):
            self._tag(kind, name, resource, wanted)
        return resource

    def _tag(self, kind: str, name: str, resource: Json, wanted: set[str]) -> None:
        service, path, _, _ = KINDS[kind]
        if not wanted <= (have := set(resource["tags"])):
            self.api.call(service, "PUT", f"{path}/{resource['id']}/tags", {"tags": sorted(have | wanted)})
        if kind == "floating_ip":
            self.put(kind, resource, {"description": name})
