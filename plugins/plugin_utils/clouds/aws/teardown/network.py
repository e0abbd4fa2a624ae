"""The cluster's network, and its marks on a shared one."""

from functools import partial
from ipaddress import IPv4Network

from .....module_utils.aws.records.model import Zone
from .....module_utils.aws.session import Json
from .....module_utils.common import tags
from ....provider.removal import InUseError, Removal
from ..live.ec2 import Selection, is_main, table_of, tags_of
from .account import Account, removal_of
from .machines import instances

# The VPC CNI's mark on the interfaces that it makes.
CNI_TAG = "cluster.k8s.amazonaws.com/name"


def own_interfaces(account: Account) -> dict[str, Json]:
    name = account.cluster.name
    ownership = tags.ownership(name)
    return {
        interface["NetworkInterfaceId"]: interface
        for interface in account.find("network_interface", {"tag-key": [ownership, CNI_TAG]})
        if tags_of(interface).get(ownership) == "owned" or tags_of(interface).get(CNI_TAG) == name
        if not interface.get("RequesterManaged")
    }


def interfaces(account: Account) -> list[Removal]:
    return [account.removal("network_interface", interface) for interface in own_interfaces(account).values()]


def endpoints(account: Account) -> list[Removal]:
    delete = partial(account.delete, "ec2", "delete_vpc_endpoints")
    ours = account.own("vpc_endpoint")
    return [removal_of("vpc_endpoint", live, partial(delete, VpcEndpointIds=[live["VpcEndpointId"]])) for live in ours]


def grounds(account: Account) -> list[Selection]:
    """Return the filters that between them select what is in the cluster's own VPC or subnets."""
    vpcs = account.own_ids("vpc")
    elsewhere = [subnet["SubnetId"] for subnet in account.own("subnet") if subnet["VpcId"] not in vpcs]
    return [{"vpc-id": vpcs}, {"subnet-id": elsewhere}]


def interfaces_in(account: Account, selections: list[Selection]) -> dict[str, Json]:
    listed = (interface for selection in selections for interface in account.find("network_interface", selection))
    return {interface["NetworkInterfaceId"]: interface for interface in listed}


def interfaces_of_gateways(account: Account) -> set[str]:
    """Return the ids of those that go with the cluster's NAT gateways and endpoints."""
    addresses = (address for nat in account.own("nat_gateway") for address in nat.get("NatGatewayAddresses", []))
    of_endpoints = (key for endpoint in account.own("vpc_endpoint") for key in endpoint.get("NetworkInterfaceIds", []))
    return {*(address.get("NetworkInterfaceId", "") for address in addresses), *of_endpoints}


class Tenants:
    """Names the interfaces that are still in the cluster's network. A deleted balancer's linger."""

    def __init__(self, account: Account) -> None:
        self._grounds = grounds(account)
        self._of_gateways = interfaces_of_gateways(account)

    def __call__(self, account: Account) -> list[str]:
        remaining = interfaces_in(account, self._grounds)
        if remaining.keys() - self._of_gateways:
            # A gateway that was still being made had none.
            self._of_gateways |= interfaces_of_gateways(account)
        return [
            f"{key} ({remaining[key].get('Description') or 'no description'}) is still in the cluster's network"
            for key in sorted(remaining.keys() - self._of_gateways)
        ]


def addresses(account: Account) -> list[Removal]:
    return [address_removal(account, live) for live in account.own("elastic_ip")]


def address_removal(account: Account, live: Json) -> Removal:
    def release(address: Json) -> None:
        # AWS would answer AuthFailure, which reads as if the credentials were wrong.
        if address.get("AssociationId"):
            raise InUseError(f"it is associated with {address.get('NetworkInterfaceId')}")
        account.delete("ec2", "release_address", AllocationId=address["AllocationId"])

    return removal_of("elastic_ip", live, partial(release, live))


def internet_gateways(account: Account) -> list[Removal]:
    def remove(gateway: Json) -> None:
        call = partial(account.delete, "ec2", InternetGatewayId=gateway["InternetGatewayId"])
        for attachment in gateway.get("Attachments", []):
            call("detach_internet_gateway", VpcId=attachment["VpcId"])
        call("delete_internet_gateway")

    removals = [removal_of("internet_gateway", live, partial(remove, live)) for live in account.own("internet_gateway")]
    return removals + account.removals("egress_only_gateway")


def route_tables(account: Account) -> list[Removal]:
    """Leave out the main table, which goes with its VPC."""
    return [account.removal("route_table", table) for table in account.own("route_table") if not is_main(table)]


def pod_routes(account: Account) -> list[Removal]:
    """Find pod routes in other people's tables. A dead route in the pods' range counts as the cluster's."""
    network = account.cluster.network
    if not network.has_pod_routes or not any(subnet.routed_by_others for subnet in network.subnets):
        return []
    ids = {*(subnet.id for subnet in network.subnets), *account.own_ids("subnet")}
    subnets = [subnet for subnet in account.every("subnet") if subnet["SubnetId"] in ids]
    every = account.every("route_table")
    by_vpc = {subnet["VpcId"]: [table for table in every if table["VpcId"] == subnet["VpcId"]] for subnet in subnets}
    used = (table_of(subnet["SubnetId"], by_vpc[subnet["VpcId"]]) for subnet in subnets)
    tables = {table["RouteTableId"]: table for table in used if table and not account.owns(tags_of(table))}
    pods = IPv4Network(network.pod_cidr)
    machines = {removal.name for removal in instances(account)}
    delete = partial(account.delete, "ec2", "delete_route")
    return [
        Removal("route", f"{cidr} in {table_id}", partial(delete, RouteTableId=table_id, DestinationCidrBlock=cidr))
        for table_id, table in tables.items()
        for route in table["Routes"]
        if (cidr := route.get("DestinationCidrBlock")) and IPv4Network(cidr).subnet_of(pods)
        if route.get("State") == "blackhole" or route.get("InstanceId") in machines
    ]


def tags_on_shared_subnets(account: Account) -> list[Removal]:
    key = tags.ownership(account.cluster.name)
    untag = partial(account.delete, "ec2", "delete_tags", Tags=[{"Key": key}])
    subnets = [subnet["SubnetId"] for subnet in account.tagged("subnet", "shared")]
    return [Removal("tag", f"{key} on {subnet}", partial(untag, Resources=[subnet])) for subnet in subnets]


def zone_associations(account: Account, zones: list[Zone]) -> list[Removal]:
    """A private zone must keep one VPC, even a deleted one."""
    own_vpcs = account.own_ids("vpc")
    removals = []
    for zone in (zone for zone in zones if zone.private):
        vpcs = account.aws.call("route53", "get_hosted_zone", Id=zone.id).get("VPCs", [])
        remove = partial(account.delete, "route53", "disassociate_vpc_from_hosted_zone", HostedZoneId=zone.id)
        if len(vpcs) > 1:
            ours = (vpc for vpc in vpcs if vpc["VPCId"] in own_vpcs)
            removals += [Removal("zone_association", zone.name, partial(remove, VPC=vpc)) for vpc in ours]
    return removals
