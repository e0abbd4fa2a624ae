"""Random changes to route tables. The controller's routes to pods are left alone."""

from support.packets.cloud import ANYWHERE, OFFICE, Cloud, Json, tags

TARGETS = ("GatewayId", "NatGatewayId", "NetworkInterfaceId")


def _tables(cloud: Cloud) -> list[Json]:
    return cloud.listed("route_tables", "RouteTables")


def _name(resource: Json) -> str:
    return tags(resource).get("Name", "the main table")


def _target(table: Json, cidr: str) -> Json:
    routes = [route for route in table["Routes"] if route.get("DestinationCidrBlock") == cidr]
    return {key: route[key] for route in routes for key in TARGETS if key in route}


def _ways_out(cloud: Cloud) -> list[Json]:
    return [target for table in _tables(cloud) if (target := _target(table, ANYWHERE))]


def _dead_end(cloud: Cloud) -> Json:
    made = cloud.ec2.create_network_interface(SubnetId=cloud.subnets[0]["SubnetId"])["NetworkInterface"]
    cloud.undo.callback(cloud.ec2.delete_network_interface, NetworkInterfaceId=made["NetworkInterfaceId"])
    return {"NetworkInterfaceId": made["NetworkInterfaceId"]}


def _write(cloud: Cloud, table: Json, cidr: str, target: Json) -> str:
    key, old = {"RouteTableId": table["RouteTableId"], "DestinationCidrBlock": cidr}, _target(table, cidr)
    if old:
        cloud.ec2.delete_route(**key)
        cloud.undo.callback(cloud.ec2.create_route, **key, **old)
    if target:
        cloud.ec2.create_route(**key, **target)
        cloud.undo.callback(cloud.ec2.delete_route, **key)
    return f"route {cidr} of {_name(table)} to {next(iter(target.values()), 'nowhere')}"


def change_default_route(cloud: Cloud) -> str:
    table = cloud.pick(_tables(cloud))
    target = _dead_end(cloud) if cloud.random.random() < 0.2 else cloud.pick([{}, *_ways_out(cloud)])
    return _write(cloud, table, ANYWHERE, target)


def add_route(cloud: Cloud) -> str:
    table = cloud.pick(_tables(cloud))
    target = _dead_end(cloud) if cloud.random.random() < 0.4 else cloud.pick(_ways_out(cloud))
    return _write(cloud, table, cloud.pick([OFFICE, OFFICE, "172.30.0.0/16", "192.168.0.0/16"]), target)


def move_subnet(cloud: Cloud) -> str:
    subnet, table = cloud.pick(cloud.subnets), cloud.pick(_tables(cloud))
    old = _associate(cloud, subnet["SubnetId"], table["RouteTableId"])
    cloud.undo.callback(_associate, cloud, subnet["SubnetId"], old)
    return f"give {_name(subnet)} the routes of {_name(table)}"


def _associate(cloud: Cloud, subnet: str, table: str) -> str:
    """Return the table that the subnet had."""
    (old,) = (link for each in _tables(cloud) for link in each["Associations"] if link.get("SubnetId") == subnet)
    cloud.ec2.disassociate_route_table(AssociationId=old["RouteTableAssociationId"])
    cloud.ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
    return old["RouteTableId"]


ROUTES = [change_default_route, change_default_route, add_route, move_subnet]
