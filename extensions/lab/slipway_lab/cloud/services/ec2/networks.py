"""VPCs, subnets and network ACLs."""

from ...calls import Call, rule
from ...errors import require
from ...messages import Json
from . import inventory

_FINAL_ACL_RULE = 32767
_ACL_RULES_EACH_WAY = 20


def _check_unused(resource_id: str, users: list[str]) -> None:
    require(not users, "DependencyViolation", f"{resource_id} has dependencies and cannot be deleted: {users}.")


@rule("ec2", "DeleteVpc")
def delete_vpc(call: Call) -> Json:
    ec2, vpc = call.ec2, inventory.get(call.region, "vpc", call.params["VpcId"])
    acls = [acl for acl in ec2.network_acls.values() if acl.vpc_id == vpc.id]
    users = [
        *(group for group in ec2.groups[vpc.id].values() if not group.is_default),
        *(acl for acl in acls if not acl.default),
        *(gateway for gateway in ec2.internet_gateways.values() if gateway.vpc is vpc),
        *(gateway for gateway in ec2.egress_only_internet_gateways.values() if gateway.vpc_id == vpc.id),
        *(each for each in ec2.vpc_end_points.values() if each.vpc_id == vpc.id and each.state != "deleted"),
        *(subnet for subnet in ec2.describe_subnets() if subnet.vpc_id == vpc.id),
        *(table for table in ec2.route_tables.values() if table.vpc_id == vpc.id and not table.main_association_id),
    ]
    _check_unused(vpc.id, [user.id for user in users])
    # moto would delete the DHCP options too, and leave the ACL.
    if vpc.dhcp_options:
        vpc.dhcp_options.vpc, vpc.dhcp_options = None, None
    for acl in acls:
        del ec2.network_acls[acl.id]
    return call.forward()


@rule("ec2", "CreateSubnet")
def create_subnet(call: Call) -> Json:
    cidr, zone = call.params.get("CidrBlock", ""), call.params.get("AvailabilityZone")
    length = cidr.partition("/")[2]
    require(not length.isdigit() or 16 <= int(length) <= 28, "InvalidSubnet.Range", f"{cidr} is not /16 to /28.")
    require(not zone or call.ec2.get_zone_by_name(zone), "InvalidParameterValue", f"No zone {zone} in this region.")
    subnet = inventory.get(call.region, "subnet", call.forward()["Subnet"]["SubnetId"])
    # moto takes the first subnet of a zone for its default one.
    subnet.default_for_az = subnet.map_public_ip_on_launch = False
    describe = Call(call.region, "ec2", "DescribeSubnets", {"SubnetIds": [subnet.id]})
    return {"Subnet": describe_subnets(describe)["Subnets"][0]}


@rule("ec2", "DescribeSubnets")
def describe_subnets(call: Call) -> Json:
    result = call.forward()
    for subnet in result["Subnets"]:
        for association in subnet.get("Ipv6CidrBlockAssociationSet", []):
            association["Ipv6CidrBlockState"] = {"State": "associated"}
    return result


@rule("ec2", "DeleteSubnet")
def delete_subnet(call: Call) -> Json:
    subnet = inventory.get(call.region, "subnet", call.params["SubnetId"])
    _check_unused(subnet.id, [each.id for each in call.ec2.enis.values() if each.subnet is subnet])
    for table in call.ec2.route_tables.values():
        table._associations = {key: target for key, target in table._associations.items() if target != subnet.id}
    for acl in call.ec2.network_acls.values():
        acl._associations = {key: each for key, each in acl._associations.items() if each.subnet_id != subnet.id}
    return call.forward()


@rule("ec2", "CreateNetworkAcl")
def create_network_acl(call: Call) -> Json:
    acl_id = call.forward()["NetworkAcl"]["NetworkAclId"]
    for egress in (False, True):
        deny = {"RuleNumber": _FINAL_ACL_RULE, "Protocol": "-1", "RuleAction": "deny", "CidrBlock": "0.0.0.0/0"}
        Call(call.region, "ec2", "CreateNetworkAclEntry", deny).forward(NetworkAclId=acl_id, Egress=egress)
    described = Call(call.region, "ec2", "DescribeNetworkAcls", {"NetworkAclIds": [acl_id]}).forward()
    return {"NetworkAcl": described["NetworkAcls"][0]}


@rule("ec2", "CreateNetworkAclEntry", "ReplaceNetworkAclEntry", "DeleteNetworkAclEntry")
def change_network_acl_entry(call: Call) -> Json:
    acl, number = inventory.get(call.region, "acl", call.params["NetworkAclId"]), call.params["RuleNumber"]
    require(1 <= number < _FINAL_ACL_RULE, "InvalidParameterValue", "Rules are numbered from 1 to 32766.")
    entries = [each for each in acl.entries if each.egress == call.params["Egress"]]
    if call.action == "CreateNetworkAclEntry":
        ipv6 = "Ipv6CidrBlock" in call.params
        count = sum(each.rule_number < _FINAL_ACL_RULE and bool(each.ipv6_cidr_block) == ipv6 for each in entries)
        require(count < _ACL_RULES_EACH_WAY, "NetworkAclEntryLimitExceeded", f"{acl.id} has {count} rules that way.")
    else:
        exists = any(each.rule_number == number for each in entries)
        require(exists, "InvalidNetworkAclEntry.NotFound", f"{acl.id} has no rule {number}.")
    return call.forward()
