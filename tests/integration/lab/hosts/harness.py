"""A small VPC in a lab."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from support.lab import REGION, Lab, eventually

# Each of these ports answers with the host's name and the caller's address.
PORTS = (8000, 8001, 8002)
USER_DATA = f"""#!/bin/sh
echo booted >>/root/user-data-runs
cat >/usr/local/bin/greet <<'END'
#!/bin/sh
echo "$(hostname) $SOCAT_PEERADDR"
END
chmod +x /usr/local/bin/greet
for port in {" ".join(map(str, PORTS))}; do
  systemd-run --unit greet$port socat TCP-LISTEN:$port,fork,reuseaddr EXEC:greet
done
"""


@dataclass(frozen=True)
class Host:
    lab: Lab
    id: str
    name: str
    address: str
    public: str | None
    interface: str

    def sh(self, script: str) -> str:
        return self.lab.run("exec", self.id, "sh", "-ec", script)

    def succeeds(self, script: str) -> bool:
        return self.lab.command("exec", self.id, "sh", "-ec", script).returncode == 0

    def call(self, address: str | None, port: int, options: str = "") -> str:
        """Return the greeting, or `timeout` when packets are dropped."""
        return self.sh(
            f"timeout 1 socat -u TCP:{address}:{port}{options} - || {{ [ $? = 124 ] && echo timeout || echo failed; }}"
        )

    def resolve(self, name: str) -> set[str]:
        return set(self.sh(f"getent ahostsv4 {name} | cut -d' ' -f1").split())

    def await_user_data(self) -> None:
        eventually(lambda: self.succeeds("test -e /run/cloud-init/result.json"), 90)


class Vpc:
    """Two zones, each with a public subnet and a private one behind a NAT gateway."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.ec2 = lab, lab.client("ec2")
        ec2 = self.ec2
        self.id = ec2.create_vpc(CidrBlock="10.30.0.0/16")["Vpc"]["VpcId"]
        ec2.modify_vpc_attribute(VpcId=self.id, EnableDnsHostnames={"Value": True})
        gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=self.id)
        self.subnets, self.tables = {}, {}
        for number, name in enumerate(("public-a", "public-b", "private-a", "private-b")):
            subnet = ec2.create_subnet(
                VpcId=self.id, CidrBlock=f"10.30.{number}.0/24", AvailabilityZone=REGION + name[-1]
            )
            self.subnets[name] = subnet["Subnet"]["SubnetId"]
            self.tables[name] = ec2.create_route_table(VpcId=self.id)["RouteTable"]["RouteTableId"]
            ec2.associate_route_table(RouteTableId=self.tables[name], SubnetId=self.subnets[name])
        address = ec2.allocate_address()
        nat = ec2.create_nat_gateway(SubnetId=self.subnets["public-a"], AllocationId=address["AllocationId"])
        self.nat, self.nat_address = nat["NatGateway"]["NatGatewayId"], address["PublicIp"]
        for name, table in self.tables.items():
            way_out = {"GatewayId": gateway} if name.startswith("public") else {"NatGatewayId": self.nat}
            ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **way_out)
        self.bastions, self.workers = self.group("bastions"), self.group("workers")
        ec2.import_key_pair(KeyName="operator", PublicKeyMaterial=lab.settings["slipway_ssh_public_key"].encode())
        self.image = ec2.describe_images(Owners=["099720109477"])["Images"][0]["ImageId"]

    def group(self, name: str) -> str:
        return str(self.ec2.create_security_group(VpcId=self.id, GroupName=name, Description=name)["GroupId"])

    def allow(self, group: str, port: int, peer: str) -> Callable[[], None]:
        """Add an ingress rule, and return what revokes it."""
        source = {"UserIdGroupPairs": [{"GroupId": peer}]} if peer[0] == "s" else {"IpRanges": [{"CidrIp": peer}]}
        rule = {"GroupId": group, "IpPermissions": [{"IpProtocol": "tcp", "FromPort": port, "ToPort": port, **source}]}
        self.ec2.authorize_security_group_ingress(**rule)
        return lambda: self.ec2.revoke_security_group_ingress(**rule)

    def launch(self, subnet: str, group: str, **options: Any) -> Host:
        interface = {"DeviceIndex": 0, "SubnetId": self.subnets[subnet], "Groups": [group]}
        launched = self.ec2.run_instances(
            ImageId=self.image,
            InstanceType="t3.micro",
            MinCount=1,
            MaxCount=1,
            KeyName="operator",
            NetworkInterfaces=[interface | {"AssociatePublicIpAddress": subnet.startswith("public")}],
            MetadataOptions={"HttpTokens": "required"},
            **{"UserData": USER_DATA} | options,
        )
        instance = self.await_state(launched["Instances"][0]["InstanceId"], "running")
        return Host(
            self.lab,
            instance["InstanceId"],
            instance["PrivateDnsName"].partition(".")[0],
            instance["PrivateIpAddress"],
            instance.get("PublicIpAddress"),
            instance["NetworkInterfaces"][0]["NetworkInterfaceId"],
        )

    def await_state(self, instance: str, state: str) -> Any:
        def describe() -> Any:
            found = self.ec2.describe_instances(InstanceIds=[instance])["Reservations"][0]["Instances"][0]
            return found["State"]["Name"] == state and found

        return eventually(describe)
