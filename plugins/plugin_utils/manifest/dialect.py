"""How the fields that all clouds share are spelt and defaulted on each."""

from __future__ import annotations

from dataclasses import dataclass

UUID = r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"


@dataclass(frozen=True)
class Dialect:
    name: str
    title: str
    # The patterns of existing resources' ids.
    network_id: str
    subnet_id: str
    security_group: str
    # What the cloud calls the network, and the sizes that it and its subnets may have.
    network: str
    prefixes: range
    # Whether each zone's private subnets leave by a gateway in a public one. Otherwise one router serves all.
    has_nat_gateways: bool
    # Whether a subnet is in one zone, which then decides its machines' zone.
    has_zonal_subnets: bool
    # Whether disks have a fixed set of types, with limits that can be checked here.
    has_ebs: bool
    has_swift: bool
    # Whether balancers are placed in subnets by zone, and a bastion has one too.
    has_elb: bool
    # Empty where each site names its own.
    image: str
    machine_type: str
    bastion_type: str

    @property
    def sizes(self) -> str:
        return f"from /{self.prefixes[0]} to /{self.prefixes[-1]}"


AWS = Dialect(
    name="aws",
    title="AWS",
    network_id=r"vpc-[\w-]+",
    subnet_id=r"subnet-[\w-]+",
    security_group=r"sg-[\w-]+",
    network="VPC",
    prefixes=range(16, 29),
    has_nat_gateways=True,
    has_zonal_subnets=True,
    has_ebs=True,
    has_swift=False,
    has_elb=True,
    image="ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/{}/hvm/ebs-gp3/ami-id",
    machine_type="t3.medium",
    bastion_type="t3.micro",
)
OPENSTACK = Dialect(
    name="openstack",
    title="OpenStack",
    network_id=UUID,
    subnet_id=UUID,
    # A name, or an id.
    security_group=r"\S(.*\S)?",
    network="network",
    prefixes=range(8, 30),
    has_nat_gateways=False,
    has_zonal_subnets=False,
    has_ebs=False,
    has_swift=True,
    has_elb=False,
    image="",
    machine_type="",
    bastion_type="",
)
DIALECTS = {dialect.name: dialect for dialect in (AWS, OPENSTACK)}
