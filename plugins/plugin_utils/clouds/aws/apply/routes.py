"""Route tables and routes."""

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


def ensure_route_tables(context: AwsContext) -> None:
    each(partial(_route_table, context), aws_resources(context.plan).route_tables)
    external = [subnet for subnet in context.plan.cluster.network.subnets if subnet.routed_by_others and not subnet.id]
    if external and references.VPC in context.values:
        tables = describe(context.aws, "route_table", {"vpc-id": context.values[references.VPC]})
        for subnet in external:
            if table := table_of(context.values.resolve(references.subnet_id(subnet.name)), tables):
                context.values[references.route_table_of(subnet.name)] = table["RouteTableId"]


def ensure_routes(context: AwsContext) -> None:
    if not context.preview:
        wait_for_nat_gateways(context)
    each(partial(_routes, context), aws_resources(context.plan).route_tables)


def _route_table(context: AwsContext, resource: RouteTable) -> None:
    table = context.ensure(resource)
    associated = {association.get("SubnetId") for association in table.get("Associations", [])}
    for name in resource.subnets:
        subnet = context.values.resolve(references.subnet_id(name))
        if table:
            context.values[references.route_table_of(name)] = table["RouteTableId"]
        if subnet in associated or not context.creates("route_table_association", f"{name} to {resource.name}"):
            continue
        existed = context.owned.get("subnet", f"{name}.{context.plan.cluster.name}") is not None
        others = describe(context.aws, "route_table", {"association.subnet-id": subnet}) if existed else []
        former = [link for other in others for link in other["Associations"] if link.get("SubnetId") == subnet]
        if former:
            association = former[0]["RouteTableAssociationId"]
            context.ec2("replace_route_table_association", AssociationId=association, RouteTableId=resource.id)
        else:
            context.ec2("associate_route_table", RouteTableId=resource.id, SubnetId=subnet)


def _routes(context: AwsContext, resource: RouteTable) -> None:
    table = context.owned.get("route_table", resource.name) or {}
    live = {
        route.get("DestinationCidrBlock") or route.get("DestinationIpv6CidrBlock"): route
        for route in table.get("Routes", [])
    }
    for destination, planned in resource.routes.items():
        name = f"{destination} in {resource.name}"
        target = context.values.resolve(planned)
        route = live.get(destination)
        if route is None:
            if context.creates("route", name, target=planned):
                _put_route(context, "create_route", resource, destination, target)
        elif route.get("State") == "blackhole" or target not in route.values():
            former = next((route[key] for key in ROUTE_TARGETS.values() if key in route), None)
            was = {"target": f"{former} ({route.get('State')})"}
            if context.updates("route", name, was, {"target": "".join(planned)}):
                _put_route(context, "replace_route", resource, destination, target)


def _put_route(context: AwsContext, operation: str, table: RouteTable, destination: str, target: str) -> None:
    route = {
        "RouteTableId": table.id,
        "DestinationIpv6CidrBlock" if ":" in destination else "DestinationCidrBlock": destination,
        ROUTE_TARGETS[target.partition("-")[0]]: target,
    }
    try:
        context.ec2(operation, **route)
    except AwsError as error:
        if error.code != "InvalidTransitGatewayID.NotFound":
            raise
        # The gateway exists, as discovery has seen; and a new VPC cannot have been attached before this run.
        problem = f"{target} is not attached to {context.values[references.VPC]}, so nothing routes to it."
        raise SlipwayError(f"{problem} Attach it, and run again.") from None
