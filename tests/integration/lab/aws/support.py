"""A small account to test in, and a way to say what is refused."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from botocore.exceptions import ClientError
from slipway_lab.cloud.testing import RunningCloud

Json = dict[str, Any]
ZONES = ("eu-west-1a", "eu-west-1b")


@contextmanager
def refused(code: str, saying: str | None = None) -> Iterator[None]:
    with pytest.raises(ClientError, match=saying) as caught:
        yield
    assert caught.value.response["Error"]["Code"] == code


def policy(*statements: Json) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow"} | each for each in statements]})


TRUST = policy({"Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}})


def tagged(kind: str, **tags: str) -> list[Json]:
    return [{"ResourceType": kind, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}]


class Network:
    """A VPC with an internet gateway, a subnet in each of two zones, a security group and an image."""

    def __init__(self, cloud: RunningCloud) -> None:
        self.cloud = cloud
        self.ec2 = ec2 = cloud.client("ec2")
        self.vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        ec2.attach_internet_gateway(InternetGatewayId=self.gateway, VpcId=self.vpc)
        self.subnets = [self.new_subnet(f"10.0.{number}.0/24", zone) for number, zone in enumerate(ZONES)]
        self.group = self.new_group("main")
        self.image = ec2.register_image(Name="image")["ImageId"]

    def new_subnet(self, cidr: str, zone: str = ZONES[0]) -> str:
        return self.ec2.create_subnet(VpcId=self.vpc, CidrBlock=cidr, AvailabilityZone=zone)["Subnet"]["SubnetId"]

    def new_group(self, name: str) -> str:
        return self.ec2.create_security_group(GroupName=name, Description="test", VpcId=self.vpc)["GroupId"]

    def new_interface(self, **settings: Any) -> str:
        made = self.ec2.create_network_interface(**{"SubnetId": self.subnets[0]} | settings)
        return made["NetworkInterface"]["NetworkInterfaceId"]

    def new_instance(self, **settings: Any) -> str:
        defaults = {"ImageId": self.image, "SubnetId": self.subnets[0], "MinCount": 1, "MaxCount": 1}
        return self.ec2.run_instances(**defaults | settings)["Instances"][0]["InstanceId"]

    def new_volume(self, **settings: Any) -> str:
        return self.ec2.create_volume(**{"AvailabilityZone": ZONES[0], "Size": 20} | settings)["VolumeId"]

    def new_table(self, **settings: Any) -> str:
        return self.ec2.create_route_table(VpcId=self.vpc, **settings)["RouteTable"]["RouteTableId"]

    def new_profile(self, name: str, *statements: Json) -> Json:
        iam = self.cloud.client("iam")
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=TRUST)
        if statements:
            iam.put_role_policy(RoleName=name, PolicyName=name, PolicyDocument=policy(*statements))
        iam.create_instance_profile(InstanceProfileName=name)
        iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)
        return {"Name": name}

    def new_balancer(self, name: str = "api", **settings: Any) -> Json:
        defaults = {"Name": name, "Type": "network"} | (
            {} if "SubnetMappings" in settings else {"Subnets": self.subnets}
        )
        return self.cloud.client("elbv2").create_load_balancer(**defaults | settings)["LoadBalancers"][0]

    def new_target_group(self, name: str = "tcp", **settings: Any) -> str:
        defaults = {"Name": name, "Protocol": "TCP", "Port": 443, "VpcId": self.vpc}
        return self.cloud.client("elbv2").create_target_group(**defaults | settings)["TargetGroups"][0][
            "TargetGroupArn"
        ]

    def new_listener(self, balancer: Json, group: str, **settings: Any) -> Json:
        defaults = {"Protocol": "TCP", "Port": 443, "DefaultActions": [{"Type": "forward", "TargetGroupArn": group}]}
        elbv2 = self.cloud.client("elbv2")
        return elbv2.create_listener(LoadBalancerArn=balancer["LoadBalancerArn"], **defaults | settings)["Listeners"][0]

    def new_classic(self, name: str = "api", **settings: Any) -> str:
        listeners = [{"Protocol": "TCP", "LoadBalancerPort": 443, "InstancePort": 443}]
        defaults = {"Listeners": listeners, "Subnets": self.subnets, "SecurityGroups": [self.group]}
        return self.cloud.client("elb").create_load_balancer(LoadBalancerName=name, **defaults | settings)["DNSName"]

    def instance(self, instance_id: str) -> Json:
        return self.ec2.describe_instances(InstanceIds=[instance_id])["Reservations"][0]["Instances"][0]

    def interfaces(self, name: str, value: str) -> list[Json]:
        return self.ec2.describe_network_interfaces(Filters=[{"Name": name, "Values": [value]}])["NetworkInterfaces"]

    def interface(self, interface_id: str) -> Json:
        return self.interfaces("network-interface-id", interface_id)[0]

    def route(self, table: str, cidr: str) -> Json:
        routes = self.ec2.describe_route_tables(RouteTableIds=[table])["RouteTables"][0]["Routes"]
        return next(route for route in routes if route.get("DestinationCidrBlock") == cidr)

    def target_states(self, group: str) -> dict[str, str]:
        health = self.cloud.client("elbv2").describe_target_health(TargetGroupArn=group)["TargetHealthDescriptions"]
        return {f"{each['Target']['Id']}:{each['Target']['Port']}": each["TargetHealth"]["State"] for each in health}
