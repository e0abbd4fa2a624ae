"""IPv6, and the parts of a network that other people own."""

from ipaddress import ip_address, ip_network

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError

from support.aws_account import NAME, PRIVATE_SUBNETS, Account, manifest, plan_offline

ZONE = {"zone": "eu-west-1a"}
EVERYWHERE = ["0.0.0.0/0", "::/0"]
IPV6_CLUSTER = {
    "api": {"loadBalancer": {"type": "Public"}},
    "kubernetesApiAccess": EVERYWHERE,
    "networking": {"cni": {}},
    "nonMasqueradeCIDR": "::/0",
    "subnets": [
        {"name": "a", **ZONE, "type": "Private", "ipv6CIDR": "/64#1a"},
        {"name": "both", **ZONE, "type": "DualStack", "cidr": "10.0.16.0/20", "ipv6CIDR": "/64#2"},
        {"name": "open", **ZONE, "type": "Public", "cidr": "10.0.32.0/20", "ipv6CIDR": "/64#3"},
        {"name": "utility", **ZONE, "type": "Utility", "cidr": "10.0.0.0/24", "ipv6CIDR": "/64#4"},
    ],
}


def test_an_ipv6_cluster(account: Account) -> None:
    text = manifest(IPV6_CLUSTER, member={"subnets": ["both"]})
    account.build(text)
    block = ip_network(account.named("describe_vpcs", NAME)["Ipv6CidrBlockAssociationSet"][0]["Ipv6CidrBlock"])
    native = account.named("describe_subnets", f"a.{NAME}")
    assert ip_network(native["Ipv6CidrBlockAssociationSet"][0]["Ipv6CidrBlock"]) == [*block.subnets(8)][0x1A]
    assert (native["Ipv6Native"], native["EnableDns64"], native.get("CidrBlock")) == (True, True, None)
    assert account.routes(f"private-eu-west-1a.{NAME}") == {"0.0.0.0/0": "nat", "::/0": "eigw", "64:ff9b::/96": "nat"}
    assert account.routes(f"public-eu-west-1a.{NAME}") == {"0.0.0.0/0": "igw", "::/0": "igw", "64:ff9b::/96": "nat"}
    assert account.routes(NAME) == {"0.0.0.0/0": "igw", "::/0": "igw"}
    assert account.client("elbv2").describe_load_balancers()["LoadBalancers"][0]["IpAddressType"] == "dualstack"
    assert account.template("nodes")["NetworkInterfaces"][0]["Ipv6AddressCount"] == 1

    records = account.records()
    assert set(records) == {
        ("api", "A"),
        ("api", "AAAA"),
        ("api.internal", "AAAA"),
        ("kops-controller.internal", "AAAA"),
    }
    (member,) = account.named("describe_network_interfaces", f"member.masters.{NAME}")["Ipv6Addresses"]
    assert ip_address(records["api.internal", "AAAA"]["ResourceRecords"][0]["Value"]) == ip_address(
        member["Ipv6Address"]
    )

    ec2, table = account.client("ec2"), account.named("describe_route_tables", f"private-eu-west-1a.{NAME}")
    ec2.modify_subnet_attribute(SubnetId=native["SubnetId"], EnableDns64={"Value": False})
    ec2.delete_route(RouteTableId=table["RouteTableId"], DestinationIpv6CidrBlock="::/0")
    repairs = list(map(str, account.converge(text).changes))
    assert repairs == [f"create route ::/0 in private-eu-west-1a.{NAME}", f"update subnet a.{NAME}"]


def test_workers_without_dns_dial_ipv6_addresses_in_brackets() -> None:
    plan = plan_offline(manifest(IPV6_CLUSTER | {"topology": {"dns": {"type": "None"}}}, member={"subnets": ["both"]}))
    assert plan["bootstrap"]["servers"] == ["https://[${ipv6_address.member}]:3988/"]
    assert "${ipv6_address.member}" in plan["bootstrap"]["certificate_names"]
    assert "fd00:5e4f:ce::1" in plan["api"]["certificate_names"]


def test_a_running_cluster_gains_ipv6_and_its_name_has_it_only_while_it_is_let_in(account: Account) -> None:
    def dual_stack(place: str, access: list[str]) -> str:
        subnet = {"name": "a", **ZONE, "cidr": "10.0.16.0/20", "ipv6CIDR": place}
        return manifest({"subnets": [subnet], "kubernetesApiAccess": access, "additionalNetworkCIDRs": ["10.1.0.0/16"]})

    account.prepare(manifest())
    account.apply(manifest())
    account.converge(dual_stack("/64#0", EVERYWHERE))
    assert [name for name, kind in account.records() if kind == "AAAA"] == ["api"]
    assert account.routes(NAME)["::/0"] == "igw"
    assert len(account.named("describe_vpcs", NAME)["CidrBlockAssociationSet"]) == 2

    account.apply(dual_stack("/64#0", ["0.0.0.0/0"]))
    assert ("api", "AAAA") not in account.records()
    with pytest.raises(SlipwayError, match=r"The IPv6 range of subnet a\..* cannot be changed in place"):
        account.apply(dual_stack("/64#1", EVERYWHERE))
    assert account.writes() == []


def test_own_subnets_use_the_gateways_of_a_shared_vpc(account: Account) -> None:
    peered = [{"cidr": "192.168.0.0/16", "target": "tgw-office"}]
    subnets = [
        {**PRIVATE_SUBNETS[0], "egress": "nat-theirs", "ipv6CIDR": "/64#1", "additionalRoutes": peered},
        {"name": "b", "zone": "eu-west-1b", "type": "Private", "cidr": "10.0.32.0/20", "egress": "tgw-out"},
        {"name": "c", "zone": "eu-west-1c", "type": "Private", "cidr": "10.0.48.0/20", "egress": "External"},
        {"name": "utility-a", "id": "subnet-theirs", "type": "Utility"},
    ]
    text = manifest({"networkID": "vpc-shared", "subnets": subnets}, nodes={"subnets": ["b", "c"]})
    account.prepare(text)
    main = [{"Name": "vpc-id", "Values": ["vpc-shared"]}, {"Name": "association.main", "Values": ["true"]}]
    (table,) = account.client("ec2").describe_route_tables(Filters=main)["RouteTables"]
    way_out = {"DestinationCidrBlock": "0.0.0.0/0", "NatGatewayId": "nat-theirs"}
    account.client("ec2").create_route(RouteTableId=table["RouteTableId"], **way_out)
    outcome = account.converge(text)
    assert outcome.plan.cluster.network.subnets[3].zone == "eu-west-1a"
    assert not {change.kind for change in outcome.changes} & {"vpc", "nat_gateway", "egress_only_gateway"}
    assert account.routes(f"private-eu-west-1a.{NAME}") == {"0.0.0.0/0": "nat", "::/0": "eigw", "192.168.0.0/16": "tgw"}
    assert account.routes(f"private-eu-west-1b.{NAME}") == {"0.0.0.0/0": "tgw"}

    external = [
        {"Name": "association.subnet-id", "Values": [account.named("describe_subnets", f"c.{NAME}")["SubnetId"]]}
    ]
    assert account.client("ec2").describe_route_tables(Filters=external)["RouteTables"] == []
    assert "${route_table_of.c}: rtb-" in outcome.nodes["member"]["kube_env"]


def test_a_public_address_needs_an_internet_gateway_even_where_others_route(account: Account) -> None:
    text = manifest({"networkID": "vpc-shared", "subnets": [{"name": "a", **ZONE, "egress": "External"}]})
    account.prepare(manifest({"networkID": "vpc-shared", "subnets": [PRIVATE_SUBNETS[0] | {"egress": "External"}]}))
    assert account.refusals(text) == [("vpc-shared", "no-route")]
