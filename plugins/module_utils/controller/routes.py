"""kubenet: each node's pod range is a route to its instance, in every one of the cluster's route tables."""

from __future__ import annotations

import ipaddress
import logging
from dataclasses import dataclass

from ..instance.ec2 import Ec2, Ec2Error, Instance

log = logging.getLogger(__name__)

# Every member's controller does this work, so another may have been first.
_ALREADY_DONE = ("RouteAlreadyExists", "InvalidRoute.NotFound")


@dataclass(frozen=True)
class Route:
    instance_id: str
    dead: bool


@dataclass(frozen=True)
class PodRoutes:
    ec2: Ec2
    table_ids: list[str]
    pod_cidr: str

    def reconcile(self, wanted: dict[str, str], instances: dict[str, Instance]) -> dict[str, str]:
        """Take pod ranges to instance ids. Return, for each instance that is not fully routed, why not."""
        problems: dict[str, str] = {}

        def write(instance_id: str, action: str, parameters: dict[str, str]) -> None:
            try:
                self.ec2.call(action, parameters)
                log.info("%s %s", action, " ".join(parameters.values()))
            except Ec2Error as error:
                if error.code not in _ALREADY_DONE:
                    problems[instance_id] = str(error)

        for instance_id in wanted.values():
            if instances[instance_id].checks_source:
                change = {"InstanceId": instance_id, "SourceDestCheck.Value": "false"}
                write(instance_id, "ModifyInstanceAttribute", change)
        for table_id, routes in self._tables().items():
            # Another cluster may share the table: its living routes are not ours to touch.
            ours = {cidr for cidr, route in routes.items() if route.dead or route.instance_id in instances}
            for cidr in ours - set(wanted):
                write(routes[cidr].instance_id, "DeleteRoute", {"RouteTableId": table_id, "DestinationCidrBlock": cidr})
            for cidr, instance_id in wanted.items():
                route = {"RouteTableId": table_id, "DestinationCidrBlock": cidr, "InstanceId": instance_id}
                if cidr not in routes:
                    write(instance_id, "CreateRoute", route)
                elif cidr not in ours:
                    problems[instance_id] = f"{table_id} already sends {cidr} outside this cluster; change podCIDR"
                elif routes[cidr] != Route(instance_id, dead=False):
                    write(instance_id, "ReplaceRoute", route)
        return problems

    def _tables(self) -> dict[str, dict[str, Route]]:
        pods = ipaddress.IPv4Network(self.pod_cidr)
        tables: dict[str, dict[str, Route]] = {}
        for table in self.ec2.find("DescribeRouteTables", "routeTableSet/item", "route-table-id", self.table_ids):
            routes = tables[table.findtext("routeTableId", "")] = {}
            for route in table.findall("routeSet/item"):
                cidr = route.findtext("destinationCidrBlock")
                if cidr and ipaddress.IPv4Network(cidr).subnet_of(pods):
                    routes[cidr] = Route(route.findtext("instanceId", ""), route.findtext("state") == "blackhole")
        return tables
