"""The resources that a cluster owns. Names are not unique on OpenStack, so tags decide."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils.common import tags
from ....module_utils.common.errors import SlipwayError
from ...core.waiting import each
from .connection import BALANCER, COMPUTE, NETWORK, VOLUME, Api, Json
from .model import names


class Kind(NamedTuple):
    service: str
    path: str
    # The keys of one, and of a list, in a body.
    one: str
    many: str


KINDS = {
    "network": Kind(NETWORK, "/networks", "network", "networks"),
    "subnet": Kind(NETWORK, "/subnets", "subnet", "subnets"),
    "router": Kind(NETWORK, "/routers", "router", "routers"),
    "security_group": Kind(NETWORK, "/security-groups", "security_group", "security_groups"),
    "port": Kind(NETWORK, "/ports", "port", "ports"),
    "floating_ip": Kind(NETWORK, "/floatingips", "floatingip", "floatingips"),
    "server": Kind(COMPUTE, "/servers", "server", "servers"),
    "volume": Kind(VOLUME, "/volumes", "volume", "volumes"),
    "load_balancer": Kind(BALANCER, "/lbaas/loadbalancers", "loadbalancer", "loadbalancers"),
}


def of_project(api: Api, kind: str) -> list[Json]:
    service, path, _, key = KINDS[kind]
    if service == BALANCER and not api.url_of("load-balancer"):
        return []
    if service in (COMPUTE, VOLUME):
        return api.listed(service, f"{path}/detail", key)
    # An administrator would see every project's.
    return api.listed(service, path, key, project_id=api.project)


def is_owned(kind: str, resource: Json, cluster: str) -> bool:
    """Neutron takes no tag on creation, so until the tag is there, the description says the same."""
    if kind == "server":
        return bool(resource["metadata"].get(names.CLUSTER_KEY) == cluster)
    if kind == "volume":
        is_etcd = any(key.startswith("k8s.io/etcd/") for key in resource["metadata"])
        return is_etcd and resource["metadata"].get(tags.CLUSTER) == cluster
    return names.cluster_tag(cluster) in (*resource.get("tags", ()), *(resource.get("description") or "").split())


def owned_of(api: Api, kind: str, cluster: str) -> list[Json]:
    return [one for one in of_project(api, kind) if is_owned(kind, one, cluster)]


def name_of(kind: str, resource: Json) -> str:
    """A floating IP has no name, so its description starts with one."""
    return str(resource["description"].partition(" ")[0] if kind == "floating_ip" else resource["name"])


class Owned:
    """One call for each kind."""

    def __init__(self, api: Api, cluster: str) -> None:
        self.project = dict(zip(KINDS, each(lambda kind: of_project(api, kind), KINDS), strict=True))
        self.all = {
            kind: [one for one in found if is_owned(kind, one, cluster)] for kind, found in self.project.items()
        }
        self._named: dict[tuple[str, str], list[Json]] = {}
        for kind, found in self.all.items():
            for one in found:
                self._named.setdefault((kind, name_of(kind, one)), []).append(one)

    def get(self, kind: str, name: str) -> Json | None:
        found = self._named.get((kind, name), [])
        if len(found) > 1:
            ids = " and ".join(one["id"] for one in found)
            raise SlipwayError(
                f"{ids} are both tagged as the cluster's {kind} {name}. Delete or rename the unused one."
            )
        return found[0] if found else None

    def forget(self, kind: str, name: str) -> None:
        self._named.pop((kind, name), None)
