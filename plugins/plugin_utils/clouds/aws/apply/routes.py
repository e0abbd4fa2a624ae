"""Route tables and routes."""

from __future__ import annotations

from functools import partial

from .....module_utils.aws.session import AwsError
from .....module_utils.common.errors import SlipwayError
from ....core import references
from ....core.waiting import each
from ..live.ec2 import describe, table_of
from ..model.network import RouteTable
from ..model.resources import aws_resources
from .context import AwsContext
from .network import wait_for_nat_gateways

ROUTE_TARGETS = {
    "igw": "GatewayId",
    "nat": "NatGatewayId",
    "i": "InstanceId",
    "tgw": "TransitGatewayId",
    "pcx": "VpcPeeringConnectionId",
    "eigw": "EgressOnlyInternetGatewayId",
}


def ensure_route_tables(run: AwsContext) -> None:
    each(partial(_route_table, run), aws_resources(run.plan).route_tables)
    external = [subnet for subnet in run.plan.cluster.network.subnets if subnet.routed_by_others and not subnet.id]
    if external and references.VPC in run.values:
        tables = describe(run.aws, "route_table", {"vpc-id": run.values[references.VPC]})
        for subnet in external:
            if table := table_of(run.values.resolve(references.subnet_id(subnet.name)), tables):
                run.values[references.route_table_of(subnet.name)] = table["RouteTableId"]


def ensure_routes(run: AwsContext) -> None:
    if not run.preview:
        wait_for_nat_gateways(run)
    each(partial(_routes, run), aws_resources(run.plan).route_tables)


def _route_table(run: AwsContext, resource: RouteTable) -> None:
    table = run.find("route_table", resource.name, resource.tags)
    if table is None and run.creates("route_table", resource.name):
        table = run.create_tagged("create_route_table", "route-table", resource.tags, VpcId=references.VPC)[
            "RouteTable"
        ]
    associated = {association.get("SubnetId") for association in (table or {}).get("Associations", [])}
    for name in resource.subnets:
        subnet = run.values.resolve(references.subnet_id(name))
        table_id = references.route_table_of(name)
        if table is not None:
            run.values[table_id] = table["RouteTableId"]
        if subnet in associated or not run.creates("route_table_association", f"{name} to {resource.name}"):
            continue
        existed = run.owned.get("subnet", f"{name}.{run.plan.cluster.name}") is not None
        others = describe(run.aws, "route_table", {"association.subnet-id": subnet}) if existed else []
        former = [one for other in others for one in other["Associations"] if one.get("SubnetId") == subnet]
        if former:
            association = former[0]["RouteTableAssociationId"]
            run.ec2("replace_route_table_association", AssociationId=association, RouteTableId=table_id)
        else:
            run.ec2("associate_route_table", RouteTableId=table_id, SubnetId=subnet)


def _routes(run: AwsContext, resource: RouteTable) -> None:
    table = run.owned.get("route_table", resource.name) or {}
    live = {
        route.get("DestinationCidrBlock") or route.get("DestinationIpv6CidrBlock"): route
        for route in table.get("Routes", [])
    }
    for destination, planned in resource.routes.items():
        name = f"{destination} in {resource.name}"
        target = run.values.resolve(planned)
        route = live.get(destination)
        if route is None:
            operation = "create_route" if run.creates("route", name, target=planned) else None
        elif route.get("State") == "blackhole" or target not in route.values():
            former = next((route[key] for key in ROUTE_TARGETS.values() if key in route), None)
            was = {"target": f"{former} ({route.get('State')})"}
            operation = "replace_route" if run.updates("route", name, was, {"target": "".join(planned)}) else None
        else:
            continue
        if operation:
            _put_route(run, operation, resource, destination, target)


def _put_route(run: AwsContext, operation: str, table: RouteTable, destination: str, target: str) -> None:
    route = {
        "RouteTableId": references.route_table_of(table.subnets[0]),
        "DestinationIpv6CidrBlock" if ":" in destination else "DestinationCidrBlock": destination,
        ROUTE_TARGETS[target.partition("-")[0]]: target,
    }
    try:
        run.ec2(operation, **route)
    except AwsError as error:
        if error.code != "InvalidTransitGatewayID.NotFound":
            raise
        # The gateway exists, as the survey has seen; and a new VPC cannot have been attached before this run.
        vpc = run.values[references.VPC]
        raise SlipwayError(
            f"{target} is not attached to {vpc}, so nothing routes to it. Attach it, and run again."
        ) from None
