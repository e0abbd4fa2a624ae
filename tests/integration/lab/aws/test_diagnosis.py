"""The calls that a diagnosis depends on."""

from datetime import UTC, datetime
from typing import Any

from slipway_lab.cloud.testing import RunningCloud

from integration.lab.aws.support import ZONES, Network, policy, refused


def test_the_simulator_weighs_inline_and_attached_policies_and_the_boundary(net: Network) -> None:
    iam, store = net.cloud.client("iam"), "arn:aws:s3:::state"
    net.new_profile(
        "members",
        {"Action": "ec2:*", "Resource": "*"},
        {"Action": "ec2:RunInstances", "Resource": "*", "Effect": "Deny"},
        {"Action": "sqs:SendMessage", "Resource": "*", "Condition": {"StringEquals": {"aws:ResourceTag/a": "b"}}},
    )
    role = iam.list_instance_profiles()["InstanceProfiles"][0]["Roles"][0]["Arn"]

    def managed(name: str, **statement: Any) -> str:
        return iam.create_policy(PolicyName=name, PolicyDocument=policy(statement))["Policy"]["Arn"]

    def simulate(*actions: str, **more: Any) -> list[Any]:
        return iam.simulate_principal_policy(PolicySourceArn=role, ActionNames=actions, **more)["EvaluationResults"]

    results = simulate("ec2:DescribeInstances", "ec2:RunInstances", "s3:GetObject", "sqs:SendMessage")
    assert [each["EvalDecision"] for each in results] == ["allowed", "explicitDeny", "implicitDeny", "implicitDeny"]
    assert results[3]["MissingContextValues"] == ["aws:ResourceTag/a"]
    tag = {"ContextKeyName": "aws:ResourceTag/a", "ContextKeyValues": ["b"], "ContextKeyType": "string"}
    assert simulate("sqs:SendMessage", ContextEntries=[tag])[0]["EvalDecision"] == "allowed"

    iam.attach_role_policy(RoleName="members", PolicyArn=managed("read", Action="s3:Get*", Resource=f"{store}/a/*"))
    (result,) = simulate("s3:GetObject", ResourceArns=[f"{store}/a/1", f"{store}/b/1"])
    assert result["EvalDecision"] == "implicitDeny"
    assert [each["EvalResourceDecision"] for each in result["ResourceSpecificResults"]] == ["allowed", "implicitDeny"]

    iam.put_role_permissions_boundary(RoleName="members", PermissionsBoundary=managed("b", Action="s3:*", Resource="*"))
    (result,) = simulate("ec2:DescribeInstances")
    assert result["EvalDecision"] == "implicitDeny"
    assert result["PermissionsBoundaryDecisionDetail"] == {"AllowedByPermissionsBoundary": False}
    with refused("NoSuchEntity"):
        iam.simulate_principal_policy(PolicySourceArn=f"{role}-gone", ActionNames=["s3:GetObject"])


def test_every_profile_is_listed_with_its_role(net: Network) -> None:
    for name in "abc":
        net.new_profile(name)
    net.cloud.faults(page_size=2)
    pages = net.cloud.client("iam").get_paginator("list_instance_profiles").paginate()
    assert list(pages.search("InstanceProfiles[].Roles[0].RoleName")) == list("abc")


def test_one_call_gives_every_templates_latest_and_default_version(net: Network) -> None:
    names = [f"template-{number}" for number in range(20)]
    for name in names:
        net.ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData={"UserData": "b25l"})
    for _ in range(2):
        net.ec2.create_launch_template_version(LaunchTemplateName=names[0], LaunchTemplateData={"UserData": "dHdv"})
    found = net.ec2.describe_launch_template_versions(Versions=["$Latest", "$Default"])["LaunchTemplateVersions"]
    assert {
        (
            each["LaunchTemplateName"],
            each["VersionNumber"],
            each["DefaultVersion"],
            each["LaunchTemplateData"]["UserData"],
        )
        for each in found
    } == {(names[0], 3, False, "dHdv"), *((name, 1, True, "b25l") for name in names)}


def test_interfaces_are_found_by_description_and_by_any_address(net: Network) -> None:
    net.new_classic()
    net.new_balancer()
    sts = {"ServiceName": "com.amazonaws.eu-west-1.sts", "PrivateDnsEnabled": False}
    net.ec2.create_vpc_endpoint(VpcId=net.vpc, VpcEndpointType="Interface", SubnetIds=net.subnets[:1], **sts)
    own = net.new_interface(PrivateIpAddress="10.0.0.200")
    net.ec2.assign_private_ip_addresses(NetworkInterfaceId=own, PrivateIpAddresses=["10.0.0.201"])
    assert len(net.interfaces("description", "ELB *")) == 2 * len(ZONES)
    assert len(net.interfaces("description", "VPC Endpoint Interface *")) == 1
    for address in ("10.0.0.200", "10.0.0.201"):
        assert [each["NetworkInterfaceId"] for each in net.interfaces("addresses.private-ip-address", address)] == [own]


def test_a_vpcs_zones_and_dhcp_options_are_listed(net: Network) -> None:
    route53, vpc = net.cloud.client("route53"), {"VPCId": net.vpc, "VPCRegion": net.cloud.region}
    route53.create_hosted_zone(Name="public.example", CallerReference="a")
    zone = route53.create_hosted_zone(Name="private.example", CallerReference="b", VPC=vpc)["HostedZone"]
    (found,) = route53.list_hosted_zones_by_vpc(**vpc)["HostedZoneSummaries"]
    assert (f"/hostedzone/{found['HostedZoneId']}", found["Name"]) == (zone["Id"], "private.example.")

    servers = {"Key": "domain-name-servers", "Values": ["10.0.0.53"]}
    options = net.ec2.create_dhcp_options(DhcpConfigurations=[servers])["DhcpOptions"]["DhcpOptionsId"]
    net.ec2.associate_dhcp_options(DhcpOptionsId=options, VpcId=net.vpc)
    assert net.ec2.describe_vpcs(VpcIds=[net.vpc])["Vpcs"][0]["DhcpOptionsId"] == options
    (described,) = net.ec2.describe_dhcp_options(DhcpOptionsIds=[options])["DhcpOptions"]
    assert described["DhcpConfigurations"] == [servers | {"Values": [{"Value": "10.0.0.53"}]}]


def test_routes_to_a_deleted_or_detached_gateway_are_blackholes(net: Network) -> None:
    address = net.ec2.allocate_address()["AllocationId"]
    nat = net.ec2.create_nat_gateway(SubnetId=net.subnets[0], AllocationId=address)["NatGateway"]["NatGatewayId"]
    table, targets = net.new_table(), {"1.0.0.0/8": {"NatGatewayId": nat}, "2.0.0.0/8": {"GatewayId": net.gateway}}
    for cidr, target in targets.items():
        net.ec2.create_route(RouteTableId=table, DestinationCidrBlock=cidr, **target)
    assert [net.route(table, cidr)["State"] for cidr in targets] == ["active", "active"]
    net.ec2.delete_nat_gateway(NatGatewayId=nat)
    net.ec2.detach_internet_gateway(InternetGatewayId=net.gateway, VpcId=net.vpc)
    for cidr, target in targets.items():
        assert net.route(table, cidr).items() >= (target | {"State": "blackhole"}).items()


def test_a_certificate_is_described(cloud: RunningCloud, certificate: str) -> None:
    found = cloud.client("acm").describe_certificate(CertificateArn=certificate)["Certificate"]
    assert found["SubjectAlternativeNames"] == ["api.a.k8s.local", "api.internal.a.k8s.local"]
    assert (found["DomainName"], found["Status"]) == ("api.a.k8s.local", "ISSUED")
    assert found["NotAfter"] > datetime.now(UTC)
