"""The resources that a cluster owns. Names are not unique on OpenStack, so tags decide."""

from typing import NamedTuple

from ....module_utils.common import tags
from ....module_utils.common.errors import SlipwayError
from ...core.waiting import each
from .connection import BALANCER, COMPUTE, NETWORK, VOLUME, Api, Json
from .model import names


class Kind(NamedTuple):
    service: str
    path: str
    # The key of a resource in a body. That of a list is its plural.
    key: str


KINDS = {
    "network": Kind(NETWORK, "/networks", "network"),
    "subnet": Kind(NETWORK, "/subnets", "subnet"),
    "router": Kind(NETWORK, "/routers", "router"),
    "security_group": Kind(NETWORK, "/security-groups", "security_group"),
    "port": Kind(NETWORK, "/ports", "port"),
    "floating_ip": Kind(NETWORK, "/floatingips", "floatingip"),
    "server": Kind(COMPUTE, "/servers", "server"),
    "volume": Kind(VOLUME, "/volumes", "volume"),
    "load_balancer": Kind(BALANCER, "/lbaas/loadbalancers", "loadbalancer"),
}


def of_project(api: Api, kind: str) -> list[Json]:
    service, path, key = KINDS[kind]
    if service == BALANCER and not api.url_of("load-balancer"):
        return []
    if service in (COMPUTE, VOLUME):
        return api.listed(service, f"{path}/detail", f"{key}s")
    # An administrator would see every project's.
    return api.listed(service, path, f"{key}s", project_id=api.project)


def is_owned(kind: str, resource: Json, cluster: str) -> bool:
    """Tell by metadata or tag. Neutron takes no tag on creation, so the description holds the tag too."""
    if kind == "server":
        return bool(resource["metadata"].get(names.CLUSTER_KEY) == cluster)
    if kind == "volume":
        is_etcd = any(key.startswith("k8s.io/etcd/") for key in resource["metadata"])
        return is_etcd and resource["metadata"].get(tags.CLUSTER) == cluster
    return names.cluster_tag(cluster) in (*resource.get("tags", ()), *(resource.get("description") or "").split())


def owned_of(api: Api, kind: str, cluster: str) -> list[Json]:
    return [resource for resource in of_project(api, kind) if is_owned(kind, resource, cluster)]


def name_of(kind: str, resource: Json) -> str:
    """Return a resource's name. A floating IP has none, so its description starts with one."""
    return str(resource["description"].partition(" ")[0] if kind == "floating_ip" else resource["name"])


class Owned:
    """The project's resources, and among them the cluster's, read with one call for each kind."""

    def __init__(self, api: Api, cluster: str) -> None:
        self.project = dict(zip(KINDS, each(lambda kind: of_project(api, kind), KINDS), strict=True))
        self.all = {kind: [item for item in self.project[kind] if is_owned(kind, item, cluster)] for kind in KINDS}
        self._named: dict[tuple[str, str], list[Json]] = {}
        for kind, resources in self.all.items():
            for resource in resources:
                self._named.setdefault((kind, name_of(kind, resource)), []).append(resource)

    def get(self, kind: str, name: str) -> Json | None:
        matches = self._named.get((kind, name), [])
        if len(matches) > 1:
            ids = " and ".join(resource["id"] for resource in matches)
            advice = "Delete or rename the unused one."
            raise SlipwayError(f"{ids} are both tagged as the cluster's {kind} {name}. {advice}")
        return matches[0] if matches else None

    def forget(self, kind: str, name: str) -> None:
        self._named.pop((kind, name), None)
