"""The latest reading of OpenStack, refreshed service by service."""

from collections.abc import Mapping

from slipway_lab.dataplane.model import Zone
from slipway_lab.dataplane.openstack import read
from slipway_lab.dataplane.openstack.model import Balancer, Network, Server
from slipway_lab.openstack.client import Client

NEUTRON_LISTS = ("subnets", "routers", "ports", "security-groups", "floatingips")
ALL_PROJECTS = {"X-Auth-All-Projects": "true"}


class Snapshot:
    def __init__(self, admin: Client) -> None:
        self._admin = admin
        self.network = Network()
        self.servers: dict[str, Server] = {}
        self.balancers: list[Balancer] = []
        self.zones: list[Zone] = []
        # The name of the image that each volume was made from, or nothing.
        self.volumes: dict[str, str] = {}
        self._versions: dict[str, int] = {}

    def refresh(self, versions: Mapping[str, int]) -> None:
        """Read again each service whose count of changes has moved. One that has none may not even run."""
        steps = {
            "nova": self._read_servers,
            "octavia": self._read_balancers,
            "cinder": self._read_volumes,
            "neutron": self._read_network,
            "designate": self._read_zones,
        }
        for service, step in steps.items():
            # Until something is plugged in, a network carries nothing, and building one takes a great many writes.
            is_idle = service == "neutron" and not (self.servers or self.balancers)
            if versions[service] != self._versions.get(service, 0) and not is_idle:
                step()
                self._versions[service] = versions[service]

    def image_name(self, server: Server) -> str:
        if not server.image:
            return "".join(self.volumes.get(volume, "") for volume in server.volumes)
        return "".join(each["name"] for each in self._admin.all("glance", f"images?id={server.image}"))

    def _read_servers(self) -> None:
        self.servers = {each["id"]: read.server(each) for each in self._admin.all("nova", "servers/detail?all_tenants")}

    def _read_volumes(self) -> None:
        volumes = self._admin.all("cinder", "volumes/detail?all_tenants=1")
        self.volumes = {each["id"]: each.get("volume_image_metadata", {}).get("image_name", "") for each in volumes}

    def _read_network(self) -> None:
        self.network = read.network(*(self._admin.all("neutron", kind) for kind in NEUTRON_LISTS))

    def _read_balancers(self) -> None:
        kinds = ("loadbalancers", "listeners", "pools", "healthmonitors")
        balancers, listeners, pools, monitors = (self._admin.all("octavia", kind) for kind in kinds)
        enabled = (pool["id"] for pool in pools if pool["admin_state_up"])
        members = {pool: self._admin.all("octavia", f"pools/{pool}/members", "members") for pool in enabled}
        self.balancers = [read.balancer(each, listeners, members, monitors) for each in balancers]

    def _read_zones(self) -> None:
        zones = self._admin.all("designate", "zones?limit=max", **ALL_PROJECTS)
        recordsets = self._admin.all("designate", "recordsets?limit=max", **ALL_PROJECTS)
        self.zones = [read.zone(zone, [r for r in recordsets if r["zone_id"] == zone["id"]]) for zone in zones]
