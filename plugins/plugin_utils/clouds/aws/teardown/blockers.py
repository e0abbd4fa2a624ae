"""What is not the cluster's, and would keep a part of it from being deleted. It can all be seen while machines run."""

from __future__ import annotations

from .....module_utils.aws.batches import FILTER_VALUES, batched, filters
from .....module_utils.aws.load_balancers.network_api import PAGE_SIZE
from .....module_utils.aws.session import Json
from ..live.ec2 import tags_of
from . import balancers, firewall, network
from .account import Account, title_of
from .machines import others_instances


def interface_users(account: Account) -> list[str]:
    """Name whatever else has an interface in the cluster's subnets or security groups, or holds one of its own."""
    found = network.interfaces_in_network(account)
    for batch in batched(sorted(firewall.own_groups(account)), FILTER_VALUES):
        found |= _by_id(account.find("network_interface", {"group-id": batch}))
    held = [address["NetworkInterfaceId"] for address in account.own("elastic_ip") if address.get("NetworkInterfaceId")]
    found |= _by_id(account.find("network_interface", {"network-interface-id": held}))
    own = network.own_interfaces(account)
    found |= own
    going = {*own, *network.interfaces_of_gateways(account)}
    machines = others_instances(account, [_attachment(interface).get("InstanceId", "") for interface in found.values()])
    fronts = _others_balancers(account) if any(map(_balancer_name, found.values())) else set()
    users = set()
    for interface_id, interface in found.items():
        attachment = _attachment(interface)
        if attachment.get("InstanceId") in machines:
            users.add(f"The instance {attachment['InstanceId']}")
        elif name := _balancer_name(interface):
            # A deleted balancer's interfaces linger, and are waited for.
            if name in fronts:
                users.add(f"The load balancer {name}")
        elif interface_id not in going and not _goes_with_instance(attachment):
            users.add(f"The interface {interface_id} ({interface.get('Description') or 'no description'})")
    held_things = "network, security groups or addresses"
    return [f"{user} is not the cluster's, and uses its {held_things}. Remove or move it." for user in sorted(users)]


def rules_of_others(account: Account, shared_groups: list[str]) -> list[str]:
    own = firewall.own_groups(account)
    cleared = {*own, *firewall.lent_groups(account, shared_groups)}
    found = {
        (title_of("security_group", other), own[peer["GroupId"]]["GroupName"])
        for key in ("ip-permission.group-id", "egress.ip-permission.group-id")
        for batch in batched(sorted(own), FILTER_VALUES)
        for other in account.find("security_group", {key: batch})
        if other["GroupId"] not in cleared
        for rule in (*other.get("IpPermissions", []), *other.get("IpPermissionsEgress", []))
        for peer in rule.get("UserIdGroupPairs", [])
        if peer.get("GroupId") in own
    }
    return [f"A rule of {other} names the security group {group}. Remove that rule." for other, group in sorted(found)]


def users_of_route_tables(account: Account) -> list[str]:
    subnets = account.own_ids("subnet")
    return [
        f"The subnet {link['SubnetId']} is not the cluster's, and uses its route table {table['RouteTableId']}. "
        "Give it another."
        for table in account.own("route_table")
        for link in table["Associations"]
        if link.get("SubnetId") and link["SubnetId"] not in subnets
    ]


def contents_of_vpc(account: Account) -> list[str]:
    vpcs = account.own_ids("vpc")
    if not vpcs:
        return []
    kinds = ("subnet", "route_table", "security_group", "vpc_endpoint")
    found = [(kind, resource) for kind in kinds for resource in account.find(kind, {"vpc-id": vpcs})]
    gateways = account.find("internet_gateway", {"attachment.vpc-id": vpcs})
    found += [("internet_gateway", gateway) for gateway in gateways]
    others = [
        f"{kind.replace('_', ' ')} {title_of(kind, resource)}"
        for kind, resource in found
        if not (_comes_with_vpc(resource) or account.owns(tags_of(resource)) or resource.get("State") == "deleting")
    ]
    acls = account.aws.pages("ec2", "describe_network_acls", "NetworkAcls", Filters=filters({"vpc-id": vpcs}))
    others += [f"network ACL {acl['NetworkAclId']}" for acl in acls if not acl["IsDefault"]]
    return [f"The {other} is not the cluster's, and is in its VPC. Remove it." for other in others]


def users_of_dhcp_options(account: Account) -> list[str]:
    found = account.find("vpc", {"dhcp-options-id": account.own_ids("dhcp_options")})
    return [
        f"The VPC {vpc['VpcId']} is not the cluster's, and uses its DHCP options. Give it others."
        for vpc in found
        if not account.owns(tags_of(vpc))
    ]


def users_of_target_groups(account: Account) -> list[str]:
    own = {balancer["LoadBalancerArn"] for balancer in balancers.other_balancers(account)}
    living = {balancer["LoadBalancerArn"] for balancer in _all_balancers(account)}
    return [
        f"The load balancer {arn} is not the cluster's, and uses its target group {group['TargetGroupName']}. "
        "Remove that listener or rule."
        for group in balancers.own_target_groups(account)
        for arn in group.get("LoadBalancerArns", [])
        if arn in living - own
    ]


def _all_balancers(account: Account) -> list[Json]:
    return account.aws.pages("elbv2", "describe_load_balancers", "LoadBalancers", PageSize=PAGE_SIZE)


def _others_balancers(account: Account) -> set[str]:
    """Return them as their interfaces name them: a Classic one by its name, and any other by the end of its ARN."""
    classic = account.aws.pages("elb", "describe_load_balancers", "LoadBalancerDescriptions", PageSize=PAGE_SIZE)
    own = (*balancers.classic_balancers(account), *balancers.other_balancers(account))

    def name(balancer: Json) -> str:
        return str(balancer.get("LoadBalancerArn", "").partition(":loadbalancer/")[2] or balancer["LoadBalancerName"])

    return set(map(name, (*classic, *_all_balancers(account)))) - set(map(name, own))


def _balancer_name(interface: Json) -> str:
    description: str = interface.get("Description") or ""
    is_balancers = interface.get("RequesterManaged") and description.startswith("ELB ")
    return description.removeprefix("ELB ") if is_balancers else ""


def _by_id(interfaces: list[Json]) -> dict[str, Json]:
    return {interface["NetworkInterfaceId"]: interface for interface in interfaces}


def _attachment(interface: Json) -> Json:
    return dict(interface.get("Attachment") or {})


def _goes_with_instance(attachment: Json) -> bool:
    is_deleted = attachment.get("DeleteOnTermination") or attachment.get("DeviceIndex") == 0
    return bool(attachment.get("InstanceId") and is_deleted)


def _comes_with_vpc(resource: Json) -> bool:
    return resource.get("GroupName") == "default" or any(link.get("Main") for link in resource.get("Associations", []))
