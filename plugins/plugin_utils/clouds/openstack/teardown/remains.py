"""Find what is left of a cluster, including what Kubernetes has made for it, and delete single resources."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from ....manifest.spec import Cluster
from ....provider.removal import InUseError, Removal
from ..connection import Api, Json, OpenStackError
from ..model.names import GROUP_KEY
from ..owned import KINDS, is_owned, name_of, of_project

CSI_CLUSTER_KEY = "cinder.csi.openstack.org/cluster"
# How the cloud controller manager ends the description of what it makes for a Service.
_DESCRIBED = {"load_balancer": " from cluster ", "floating_ip": " from cluster ", "security_group": " in cluster "}
_BEING_DELETED = ("PENDING_DELETE", "deleting")


@dataclass(frozen=True)
class Remains:
    api: Api
    cluster: Cluster
    # If set, only this instance group's servers and ports count.
    group: str = ""

    def owned(self, kind: str) -> list[Json]:
        name = self.cluster.name
        listed = of_project(self.api, kind)
        owned = [item for item in listed if is_owned(kind, item, name) or _made_by_kubernetes(kind, item, name)]
        if kind == "port":
            # Octavia copies a balancer's tags to its port, and deletes that itself.
            owned = [port for port in owned if port["device_owner"] != "Octavia"]
        if self.group and kind == "server":
            return [server for server in owned if server["metadata"].get(GROUP_KEY) == self.group]
        if self.group and kind == "port":
            return [port for port in owned if f"{GROUP_KEY}={self.group}" in port["tags"]]
        return owned

    def ids(self, *kinds: str) -> set[str]:
        return {resource["id"] for kind in kinds for resource in self.owned(kind)}

    def removals(self, kind: str) -> list[Removal]:
        return [self.removal(kind, item) for item in self.owned(kind) if item.get("provisioning_status") != "DELETED"]

    def removal(self, kind: str, resource: Json, remove: Callable[[], None] | None = None) -> Removal:
        query = {"cascade": "true"} if kind == "load_balancer" else {}
        remove = remove or self.deleter(KINDS[kind].service, f"{KINDS[kind].path}/{resource['id']}", **query)
        name = resource["floating_ip_address"] if kind == "floating_ip" else name_of(kind, resource)
        is_going = resource.get("provisioning_status", resource.get("status")) in _BEING_DELETED
        return Removal(kind, f"{name} ({resource['id']})", None if is_going else remove)

    def deleter(self, service: str, path: str, **query: str) -> Callable[[], None]:
        return partial(self.send, service, "DELETE", path, None, **query)

    def send(self, service: str, method: str, path: str, body: Json | None = None, **query: str) -> None:
        """Send a request that removes something. What is gone already is no error, and a conflict is retried."""
        try:
            self.api.send(service, method, path, json=body, params=query, tolerate=(HTTPStatus.NOT_FOUND,))
        except OpenStackError as error:
            if error.status == HTTPStatus.CONFLICT:
                raise InUseError(str(error)) from None
            raise


def _made_by_kubernetes(kind: str, resource: Json, cluster: str) -> bool:
    if kind == "volume":
        return bool(resource["metadata"].get(CSI_CLUSTER_KEY) == cluster)
    if kind == "load_balancer" and resource["name"].startswith(f"kube_service_{cluster}_"):
        return True
    description = resource.get("description") or ""
    return kind in _DESCRIBED and "service" in description.lower() and description.endswith(_DESCRIBED[kind] + cluster)
