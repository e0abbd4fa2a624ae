"""The order in which a cluster leaves OpenStack. Servers go first: while they run, Kubernetes makes more."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from http import HTTPStatus

from .....module_utils.common.errors import SlipwayError
from ....manifest.addresses import inside
from ....manifest.spec import Cluster
from ....model.plan import Plan
from ....provider.removal import MACHINE, InUseError, Removal, Step, Volume
from ..apply.credential import credentials_of, credentials_path
from ..apply.designate import record_sets
from ..apply.shared_network import is_router_port
from ..connection import COMPUTE, DNS, IDENTITY, NETWORK, VOLUME, Api, Json, OpenStackError
from ..machines.fleet import is_leaving
from ..model import names
from ..model.resources import openstack_resources
from ..owned import KINDS, is_owned, name_of, of_project

CSI_CLUSTER_KEY = "cinder.csi.openstack.org/cluster"
# How the cloud controller manager ends the description of what it makes for a Service.
_DESCRIBED = {"load_balancer": " from cluster ", "floating_ip": " from cluster ", "security_group": " in cluster "}
_OCTAVIAS_PORTS = ("octavia-lb-", "ovn-lb-")
_GOING = ("PENDING_DELETE", "deleting")


def cluster_steps(api: Api, plan: Plan) -> list[Step]:
    left = Remains(api, plan.cluster)
    left.refuse_if_shared_and_owned()
    planned = {group.name for group in openstack_resources(plan).groups}
    return [
        Step("the servers", left.servers),
        Step("the records", partial(left.records, expected=bool(plan.records))),
        # Deleting a balancer would part it from its floating IP, and deleting a port from its routes.
        Step("the floating IPs and pod routes", lambda: left.removals("floating_ip") + left.pod_routes()),
        Step("the balancers", partial(left.removals, "load_balancer")),
        Step("the server groups and key pairs", lambda: left.server_groups(planned) + left.key_pairs()),
        Step("the ports", partial(left.removals, "port")),
        Step("the members' credentials", left.credentials),
        Step("the volumes", left.volumes),
        Step("the security groups", partial(left.removals, "security_group"), blockers=left.users_of_groups),
        Step("the router", left.routers, blockers=left.tenants),
        Step("the subnets", partial(left.removals, "subnet"), blockers=left.tenants),
        Step("the network", partial(left.removals, "network"), blockers=left.subnets_of_others),
    ]


def group_steps(api: Api, cluster: Cluster, group: str) -> list[Step]:
    left = Remains(api, cluster, group)

    def addresses() -> list[Removal]:
        ports = {port["id"] for port in left.own("port")}
        return [left.removal("floating_ip", one) for one in left.own("floating_ip") if one["port_id"] in ports]

    return [
        Step(f"the servers of {group}", left.servers),
        Step(f"the addresses and server group of {group}", lambda: addresses() + left.server_groups(set())),
        Step(f"the ports of {group}", partial(left.removals, "port")),
    ]


class Remains:
    def __init__(self, api: Api, cluster: Cluster, group: str = "") -> None:
        """With a group, only its servers and ports count."""
        self._api = api
        self._cluster = cluster
        self._group = group

    def own(self, kind: str) -> list[Json]:
        found = of_project(self._api, kind)
        own = [one for one in found if is_owned(kind, one, self._cluster.name) or self._made_by_kubernetes(kind, one)]
        if kind == "port":
            # Octavia copies a balancer's tags to its port, and deletes that itself.
            own = [port for port in own if port["device_owner"] != "Octavia"]
        if self._group and kind == "server":
            return [server for server in own if server["metadata"].get(names.GROUP_KEY) == self._group]
        if self._group and kind == "port":
            return [port for port in own if f"{names.GROUP_KEY}={self._group}" in port["tags"]]
        return own

    def _made_by_kubernetes(self, kind: str, one: Json) -> bool:
        name = self._cluster.name
        if kind == "volume":
            return bool(one["metadata"].get(CSI_CLUSTER_KEY) == name)
        if kind == "load_balancer" and one["name"].startswith(f"kube_service_{name}_"):
            return True
        description = one.get("description") or ""
        return kind in _DESCRIBED and "service" in description.lower() and description.endswith(_DESCRIBED[kind] + name)

    def removal(self, kind: str, one: Json, remove: Callable[[], None] | None = None) -> Removal:
        service, path, _, _ = KINDS[kind]
        query = {"cascade": "true"} if kind == "load_balancer" else {}
        remove = remove or partial(self._delete, service, f"{path}/{one['id']}", **query)
        name = one["floating_ip_address"] if kind == "floating_ip" else name_of(kind, one)
        going = one.get("provisioning_status", one.get("status")) in _GOING
        return Removal(kind, f"{name} ({one['id']})", None if going else remove)

    def removals(self, kind: str) -> list[Removal]:
        return [self.removal(kind, one) for one in self.own(kind) if one.get("provisioning_status") != "DELETED"]

    def _delete(self, service: str, path: str, **query: str) -> None:
        self._unless_in_use(partial(self._api.delete, service, path, **query))

    def _unless_in_use(self, call: Callable[[], object]) -> None:
        try:
            call()
        except OpenStackError as error:
            if error.status == HTTPStatus.CONFLICT:
                raise InUseError(str(error)) from None
            if error.status != HTTPStatus.NOT_FOUND:
                raise

    def servers(self) -> list[Removal]:
        delete = partial(self._delete, COMPUTE)
        return [
            Removal(
                MACHINE,
                one["name"],
                None if is_leaving(one) else partial(delete, f"/servers/{one['id']}"),
                partial(_lock_on, one),
            )
            for one in self.own("server")
        ]

    def server_groups(self, planned: set[str]) -> list[Removal]:
        """They take no tag. The ports tell of groups that have left the manifest."""
        labels = (tag.partition("=") for port in self.own("port") for tag in port["tags"])
        named = planned | {f"{self._cluster.name}-{value}" for key, _, value in labels if key == names.GROUP_KEY}
        servers = {server["id"] for server in self.own("server")}
        return [
            Removal("server_group", one["name"], partial(self._delete, COMPUTE, f"/os-server-groups/{one['id']}"))
            for one in self._api.listed(COMPUTE, "/os-server-groups", "server_groups")
            if one["name"] in named and servers.issuperset(one["members"])
        ]

    def key_pairs(self) -> list[Removal]:
        imported = re.escape(names.dashed(f"kubernetes.{self._cluster.name}-")) + r"[0-9a-f]{2}(_[0-9a-f]{2}){15}"
        found = (one["keypair"]["name"] for one in self._api.listed(COMPUTE, "/os-keypairs", "keypairs"))
        own = (name for name in found if re.fullmatch(imported, name) and name != self._cluster.ssh.key_name)
        return [Removal("key_pair", name, partial(self._delete, COMPUTE, f"/os-keypairs/{name}")) for name in own]

    def credentials(self) -> list[Removal]:
        delete = partial(self._delete, IDENTITY)
        path = credentials_path(self._api)
        found = credentials_of(self._api, self._cluster.name)
        return [Removal("application_credential", one["name"], partial(delete, f"{path}/{one['id']}")) for one in found]

    def records(self, *, expected: bool) -> list[Removal]:
        """A cluster that has no DNS now may have had it, but must not depend on Designate."""
        try:
            zones = self._api.listed(DNS, "/zones", "zones") if self._api.url_of("dns") else []
        except OpenStackError:
            if expected:
                raise
            zones = []
        tag = names.cluster_tag(self._cluster.name)
        delete = partial(self._delete, DNS)
        return [
            Removal(
                "dns_record",
                f"{one['name'].rstrip('.')} {one['type']}",
                partial(delete, f"/zones/{zone['id']}/recordsets/{one['id']}"),
            )
            for zone in zones
            for one in record_sets(self._api, zone, description=tag)
        ]

    def volumes(self) -> list[Removal]:
        def remove(volume: Json) -> None:
            if volume["status"] not in ("available", "error", "error_restoring", "error_extending"):
                raise InUseError(f"it is {volume['status']}")
            self._delete(VOLUME, f"/volumes/{volume['id']}")

        return [
            replace(
                self.removal("volume", volume, partial(remove, volume)),
                volume=Volume(volume["id"], _claim_of(volume)),
                blockers=partial(self._holders_of, volume),
            )
            for volume in self.own("volume")
        ]

    def _holders_of(self, volume: Json) -> list[str]:
        title = f"The volume {volume['name']} ({volume['id']})"
        snapshots = self._api.listed(VOLUME, "/snapshots", "snapshots", volume_id=volume["id"])
        holders = [f"{title} has the snapshot {snapshot['id']}. Delete that." for snapshot in snapshots]
        for attachment in volume.get("attachments", []):
            found = self._api.find(COMPUTE, f"/servers/{attachment['server_id']}")
            if found and not is_owned("server", found["server"], self._cluster.name):
                holders.append(
                    f"{title} is attached to {found['server']['name']}, which is not the cluster's. Detach it."
                )
        return holders

    def pod_routes(self) -> list[Removal]:
        """Those in other people's routers."""
        network = self._cluster.network
        if not network.has_pod_routes:
            return []
        ports = of_project(self._api, "port")
        hops = {(one["subnet_id"], one["ip_address"]) for port in self.own("port") for one in port["fixed_ips"]}
        removals = []
        for router in of_project(self._api, "router"):
            links = (port for port in ports if port["device_id"] == router["id"] and is_router_port(port))
            subnets = {one["subnet_id"] for port in links for one in port["fixed_ips"]}
            ours = [
                route
                for route in router["routes"]
                if inside(route["destination"], network.pod_cidr)
                and any((subnet, route["nexthop"]) in hops for subnet in subnets)
            ]
            if ours and not is_owned("router", router, self._cluster.name):
                title = f"{', '.join(route['destination'] for route in ours)} in {router['name']}"
                removals.append(Removal("route", title, partial(self._remove_routes, router, ours)))
        return removals

    def _remove_routes(self, router: Json, routes: list[Json]) -> None:
        """Another cluster's controller may be writing too. If it was first, the next look tries again."""
        body = {"router": {"routes": [route for route in router["routes"] if route not in routes]}}
        unchanged = {"If-Match": f"revision_number={router['revision_number']}"} if "revision_number" in router else {}
        lost = (HTTPStatus.PRECONDITION_FAILED,)
        self._api.send(NETWORK, "PUT", f"/routers/{router['id']}", json=body, headers=unchanged, tolerate=lost)

    def tenants(self) -> list[str]:
        """Whatever else lives in the cluster's subnets would lose its way out with the router."""
        subnets, routers = ({one["id"] for one in self.own(kind)} for kind in ("subnet", "router"))
        ports = of_project(self._api, "port")
        linked = (
            one["subnet_id"]
            for port in ports
            if port["device_id"] in routers and is_router_port(port)
            for one in port["fixed_ips"]
        )
        subnets.update(linked)
        return [
            f"The port {_title(port)} is not the cluster's, and uses its network. Remove it."
            for port in self._staying(ports)
            if any(address["subnet_id"] in subnets for address in port["fixed_ips"])
            and port["device_id"] not in routers
            and (is_router_port(port) or not port["device_owner"].startswith("network:"))
        ]

    def users_of_groups(self) -> list[str]:
        groups = {group["id"]: group["name"] for group in self.own("security_group")}
        return [
            f"The port {_title(port)} is not the cluster's, and is in its security group {groups[group]}. Take it out."
            for port in self._staying(of_project(self._api, "port"))
            for group in port.get("security_groups", [])
            if group in groups
        ]

    def _staying(self, ports: list[Json]) -> list[Json]:
        """Leave out the cluster's own ports, and those that go with its servers and balancers."""
        own = {resource["id"] for kind in ("port", "server", "load_balancer") for resource in self.own(kind)}
        balancers = of_project(self._api, "load_balancer")
        others = {balancer["vip_port_id"] for balancer in balancers if balancer["id"] not in own}
        going = {*own, *(balancer["vip_port_id"] for balancer in balancers)} - others
        return [
            port
            for port in ports
            if port["id"] in others
            or not (port["id"] in going or port["device_id"] in own or port["name"].startswith(_OCTAVIAS_PORTS))
        ]

    def routers(self) -> list[Removal]:
        def remove(router: Json) -> None:
            path = f"/routers/{router['id']}"
            if router["routes"]:
                self._api.call(NETWORK, "PUT", path, {"router": {"routes": []}})
            for port in self._api.listed(NETWORK, "/ports", "ports", device_id=router["id"]):
                if is_router_port(port):
                    body = {"port_id": port["id"]}
                    self._unless_in_use(
                        partial(self._api.call, NETWORK, "PUT", f"{path}/remove_router_interface", body)
                    )
            self._delete(NETWORK, path)

        return [self.removal("router", one, partial(remove, one)) for one in self.own("router")]

    def subnets_of_others(self) -> list[str]:
        """Neutron would delete them with their network."""
        own = {subnet["id"] for subnet in self.own("subnet")}
        return [
            f"The subnet {subnet} is not the cluster's, and is in its network {network['name']}. Remove it."
            for network in self.own("network")
            for subnet in network["subnets"]
            if subnet not in own
        ]

    def refuse_if_shared_and_owned(self) -> None:
        network = self._cluster.network
        named = {network.id, *(subnet.id for subnet in network.subnets)}
        if both := [one["id"] for kind in ("network", "subnet") for one in self.own(kind) if one["id"] in named]:
            raise SlipwayError(
                f"The manifest names {', '.join(both)} as shared, but it is marked "
                f"{names.cluster_tag(self._cluster.name)}. Nothing was changed. To keep one, take that out of its tags "
                "and its description; to delete it, take its id out of the manifest."
            )


def _lock_on(server: Json) -> list[str]:
    command = f"openstack server unlock {server['id']}"
    return [f"The server {server['name']} is locked. Unlock it: `{command}`."] if server.get("locked") else []


def _claim_of(volume: Json) -> str:
    metadata = volume["metadata"]
    if CSI_CLUSTER_KEY not in metadata:
        return ""
    parts = (metadata.get(f"csi.storage.k8s.io/pvc/{key}") for key in ("namespace", "name"))
    return "/".join(filter(None, parts)) or volume["name"] or "an unknown claim"


def _title(port: Json) -> str:
    return f"{port['name'] or port['device_owner']} ({port['id']})"
