"""What is not the cluster's, and would keep a part of it from being deleted. It can all be seen while machines run."""

from .....module_utils.aws.batches import FILTER_VALUES, batched
from .....module_utils.aws.load_balancers.classic import all_classic
from .....module_utils.aws.load_balancers.network import all_balancers
from .....module_utils.aws.security_groups.holders import balancer_name, name_on_interfaces
from .....module_utils.aws.session import Json
from ..live.ec2 import is_main, tags_of
from . import balancers, firewall, network
from .account import Account, title_of
from .machines import others_instances


def interface_users(account: Account) -> list[str]:
    """Name whatever else has an interface in the cluster's subnets or security groups, or holds one of its own."""
    vpcs = account.own_ids("vpc")
    interfaces = network.interfaces_in(account, network.grounds(account))
    elsewhere = sorted(key for key, group in firewall.own_groups(account).items() if group["VpcId"] not in vpcs)
    for batch in batched(elsewhere, FILTER_VALUES):
        interfaces |= _by_id(account.find("network_interface", {"group-id": batch}))
    held = {address["NetworkInterfaceId"] for address in account.own("elastic_ip") if address.get("NetworkInterfaceId")}
    interfaces |= _by_id(account.find("network_interface", {"network-interface-id": sorted(held - interfaces.keys())}))
    ours = network.own_interfaces(account)
    interfaces |= ours
    going = {*ours, *network.interfaces_of_gateways(account)}
    machines = others_instances(account, [_attachment(nic).get("InstanceId", "") for nic in interfaces.values()])
    of_others = _others_balancers(account) if any(map(balancer_name, interfaces.values())) else set()
    users = set()
    for interface_id, interface in interfaces.items():
        attachment = _attachment(interface)
        if attachment.get("InstanceId") in machines:
            users.add(f"The instance {attachment['InstanceId']}")
        elif name := balancer_name(interface):
            # A deleted balancer's interfaces linger, and are waited for.
            if name in of_others:
                users.add(f"The load balancer {name}")
        elif interface_id not in going and not _goes_with_instance(attachment):
            users.add(f"The interface {interface_id} ({interface.get('Description') or 'no description'})")
    held_things = "network, security groups or addresses"
    return [f"{user} is not the cluster's, and uses its {held_things}. Remove or move it." for user in sorted(users)]


def rules_of_others(account: Account, shared_groups: list[str]) -> list[str]:
    ours = firewall.own_groups(account)
    cleared = {*ours, *firewall.lent_groups(account, shared_groups)}
    pairs = {
        (title_of("security_group", other), ours[peer]["GroupName"])
        for other in account.every("security_group")
        if other["GroupId"] not in cleared
        for peer in firewall.named_groups(other)
        if peer in ours
    }
    return [f"A rule of {other} names the security group {group}. Remove that rule." for other, group in sorted(pairs)]


def users_of_route_tables(account: Account) -> list[str]:
    others = {subnet["SubnetId"] for subnet in account.every("subnet") if not account.owns(tags_of(subnet))}
    return [
        f"The subnet {link['SubnetId']} is not the cluster's, and uses its route table {table['RouteTableId']}. "
        "Give it another."
        for table in account.own("route_table")
        for link in table["Associations"]
        if link.get("SubnetId") in others
    ]


def contents_of_vpc(account: Account) -> list[str]:
    vpcs = account.own_ids("vpc")
    if not vpcs:
        return []
    kinds = ("subnet", "route_table", "security_group", "vpc_endpoint")
    contents = [(kind, resource) for kind in kinds for resource in account.every(kind) if resource["VpcId"] in vpcs]
    gateways = [
        gateway
        for gateway in account.every("internet_gateway")
        if any(attachment["VpcId"] in vpcs for attachment in gateway.get("Attachments", []))
    ]
    contents += [("internet_gateway", gateway) for gateway in gateways]
    others = [
        f"{kind.replace('_', ' ')} {title_of(kind, resource)}"
        for kind, resource in contents
        if not (_comes_with_vpc(resource) or account.owns(tags_of(resource)) or resource.get("State") == "deleting")
    ]
    acls = account.find("network_acl", {"vpc-id": vpcs})
    others += [f"network ACL {acl['NetworkAclId']}" for acl in acls if not acl["IsDefault"]]
    return [f"The {other} is not the cluster's, and is in its VPC. Remove it." for other in others]


def users_of_dhcp_options(account: Account) -> list[str]:
    ours = account.own_ids("dhcp_options")
    return [
        f"The VPC {vpc['VpcId']} is not the cluster's, and uses its DHCP options. Give it others."
        for vpc in account.every("vpc")
        if vpc.get("DhcpOptionsId") in ours and not account.owns(tags_of(vpc))
    ]


def users_of_target_groups(account: Account) -> list[str]:
    in_use = [group for group in balancers.own_target_groups(account) if group.get("LoadBalancerArns")]
    if not in_use:
        return []
    ours = {balancer["LoadBalancerArn"] for balancer in balancers.other_balancers(account)}
    living = {balancer["LoadBalancerArn"] for balancer in all_balancers(account.aws)}
    return [
        f"The load balancer {arn} is not the cluster's, and uses its target group {group['TargetGroupName']}. "
        "Remove that listener or rule."
        for group in in_use
        for arn in group["LoadBalancerArns"]
        if arn in living - ours
    ]


def _others_balancers(account: Account) -> set[str]:
    ours = (*balancers.classic_balancers(account), *balancers.other_balancers(account))
    every = (*all_classic(account.aws), *all_balancers(account.aws))
    return set(map(name_on_interfaces, every)) - set(map(name_on_interfaces, ours))


def _by_id(interfaces: list[Json]) -> dict[str, Json]:
    return {interface["NetworkInterfaceId"]: interface for interface in interfaces}


def _attachment(interface: Json) -> Json:
    return dict(interface.get("Attachment") or {})


def _goes_with_instance(attachment: Json) -> bool:
    is_deleted = attachment.get("DeleteOnTermination") or attachment.get("DeviceIndex") == 0
    return bool(attachment.get("InstanceId") and is_deleted)


def _comes_with_vpc(resource: Json) -> bool:
    return resource.get("GroupName") == "default" or is_main(resource)
