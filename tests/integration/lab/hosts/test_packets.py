"""Security groups, route tables and ACLs decide the fate of real packets."""

import pytest

from support.lab import REGION, eventually

pytestmark = pytest.mark.hosts

STS = f"curl -so /dev/null -m 1 https://sts.{REGION}.amazonaws.com/"
MIRROR = "curl -sfm 1 https://mirror.lab.test/release/v1.34.3/bin/linux/amd64/kubelet.sha256"


def test_group_rule_admits_its_peer_alone_until_revoked(vpc, bastion, worker_a, worker_b):
    revoke = vpc.allow(vpc.workers, 8000, vpc.bastions)
    assert bastion.call(worker_a.address, 8000) == f"{worker_a.name} {bastion.address}"
    assert bastion.call(worker_a.address, 8001) == "timeout"
    assert worker_b.call(worker_a.address, 8000) == "timeout"
    revoke()
    assert bastion.call(worker_a.address, 8000) == "timeout"


def test_egress_rules_stop_requests_but_not_replies(vpc, bastion, worker_a, undo):
    undo(vpc.allow(vpc.workers, 8000, vpc.bastions))
    undo(vpc.allow(vpc.bastions, 8000, vpc.workers))
    everything = {
        "GroupId": vpc.workers,
        "IpPermissions": [{"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}],
    }
    vpc.ec2.revoke_security_group_egress(**everything)
    undo(vpc.ec2.authorize_security_group_egress, **everything)
    assert worker_a.call(bastion.address, 8000) == "timeout"
    assert bastion.call(worker_a.address, 8000).startswith(worker_a.name)
    assert worker_a.resolve("mirror.lab.test")


def test_public_address_sees_the_nat_gateway_and_the_operator(lab, vpc, bastion, worker_a, undo):
    undo(vpc.allow(vpc.bastions, 8000, vpc.workers))
    assert worker_a.call(bastion.public, 8000) == "timeout"
    undo(vpc.allow(vpc.bastions, 8000, "0.0.0.0/0"))
    assert worker_a.call(bastion.public, 8000) == f"{bastion.name} {vpc.nat_address}"
    assert lab.greeting(bastion.public, 8000) == f"{bastion.name} 198.51.100.10"
    assert lab.greeting(bastion.address, 8000) == ""


def test_subnet_with_no_route_reaches_only_its_endpoints(lab, vpc, worker_a, worker_b, undo):
    route = {"RouteTableId": vpc.tables["private-b"], "DestinationCidrBlock": "0.0.0.0/0"}
    vpc.ec2.delete_route(**route)
    undo(vpc.ec2.create_route, **route, NatGatewayId=vpc.nat)
    before = lab.status()["no_route_packets"]
    assert not worker_b.succeeds(MIRROR)
    assert lab.status()["no_route_packets"] > before
    assert worker_a.succeeds(MIRROR)

    def endpoint(service, **options):
        created = vpc.ec2.create_vpc_endpoint(VpcId=vpc.id, ServiceName=f"com.amazonaws.{REGION}.{service}", **options)
        undo(vpc.ec2.delete_vpc_endpoints, VpcEndpointIds=[created["VpcEndpoint"]["VpcEndpointId"]])

    endpoint("s3", RouteTableIds=[route["RouteTableId"]])
    eventually(lambda: worker_b.succeeds(MIRROR))
    assert not worker_b.succeeds(STS)
    group = vpc.group("endpoints")
    vpc.allow(group, 443, vpc.workers)
    endpoint("sts", VpcEndpointType="Interface", SubnetIds=[vpc.subnets["private-b"]], SecurityGroupIds=[group])
    eventually(lambda: worker_b.succeeds(STS))


def test_pod_addresses_need_routes_a_rule_and_no_source_check(vpc, worker_a, worker_b, undo):
    def route(table, cidr, host):
        key = {"RouteTableId": vpc.tables[table], "DestinationCidrBlock": cidr}
        vpc.ec2.create_route(**key, InstanceId=host.id)
        undo(vpc.ec2.delete_route, **key)

    def check_source(host, value):
        vpc.ec2.modify_instance_attribute(InstanceId=host.id, SourceDestCheck={"Value": value})

    def call():
        return worker_a.call("100.96.2.1", 8000, ",bind=100.96.1.1")

    for host, address in ((worker_a, "100.96.1.1"), (worker_b, "100.96.2.1")):
        host.sh(f"ip address add {address}/32 dev lo")
        check_source(host, False)
        undo(check_source, host, True)
    revoke = vpc.allow(vpc.workers, 8000, vpc.workers)
    route("private-a", "100.96.2.0/24", worker_b)
    assert call() == "timeout", "the reply has no route"
    route("private-b", "100.96.1.0/24", worker_a)
    assert call() == f"{worker_b.name} 100.96.1.1"
    check_source(worker_b, True)
    assert call() == "timeout"
    check_source(worker_b, False)
    revoke()
    assert call() == "timeout"
    undo(vpc.allow(vpc.workers, 8000, "100.96.0.0/11"))
    assert call() == f"{worker_b.name} 100.96.1.1"


def test_acl_is_stateless_and_goes_by_rule_number(vpc, worker_a, worker_b, undo):
    for port in (8000, 8001):
        undo(vpc.allow(vpc.workers, port, vpc.workers))
    acl = vpc.ec2.describe_network_acls(Filters=[{"Name": "vpc-id", "Values": [vpc.id]}])["NetworkAcls"][0]

    def deny(number, cidr, first, last):
        key = {"NetworkAclId": acl["NetworkAclId"], "RuleNumber": number, "Egress": False}
        ports = {"From": first, "To": last}
        vpc.ec2.create_network_acl_entry(**key, Protocol="6", RuleAction="deny", CidrBlock=cidr, PortRange=ports)
        undo(vpc.ec2.delete_network_acl_entry, **key)

    deny(50, f"{worker_a.address}/32", 8000, 8000)
    deny(150, f"{worker_a.address}/32", 8001, 8001)
    assert worker_a.call(worker_b.address, 8000) == "timeout"
    assert worker_a.call(worker_b.address, 8001).startswith(worker_b.name)
    deny(60, f"{worker_b.address}/32", 32768, 65535)
    assert worker_a.call(worker_b.address, 8001) == "timeout"


def test_the_acl_of_a_nat_gateways_subnet_sees_requests_and_replies_on_both_sides(vpc, worker_a, undo):
    (acl,) = vpc.ec2.describe_network_acls(Filters=[{"Name": "vpc-id", "Values": [vpc.id]}])["NetworkAcls"]
    (link,) = (each for each in acl["Associations"] if each["SubnetId"] == vpc.subnets["public-a"])
    own = {"NetworkAclId": vpc.ec2.create_network_acl(VpcId=vpc.id)["NetworkAcl"]["NetworkAclId"]}
    entries = [
        (False, "10.30.0.0/16", 443, 443),
        (True, "203.0.113.0/24", 443, 443),
        (False, "203.0.113.0/24", 1024, 65535),
        (True, "10.30.0.0/16", 32768, 60999),
    ]

    def allow(number):
        egress, cidr, first, last = entries[number - 1]
        rule = {"Protocol": "6", "RuleAction": "allow", "CidrBlock": cidr, "PortRange": {"From": first, "To": last}}
        vpc.ec2.create_network_acl_entry(**own, RuleNumber=number, Egress=egress, **rule)

    for number in range(1, 5):
        allow(number)
    moved = vpc.ec2.replace_network_acl_association(**own, AssociationId=link["NetworkAclAssociationId"])
    back = {"AssociationId": moved["NewAssociationId"], "NetworkAclId": acl["NetworkAclId"]}
    undo(vpc.ec2.replace_network_acl_association, **back)
    eventually(lambda: worker_a.succeeds(MIRROR))
    for number, entry in enumerate(entries, start=1):
        vpc.ec2.delete_network_acl_entry(**own, RuleNumber=number, Egress=entry[0])
        assert not worker_a.succeeds(MIRROR), entry
        allow(number)


def test_a_stranger_calls_from_the_internet(lab, vpc, bastion, undo):
    undo(vpc.allow(vpc.bastions, 8000, "192.0.2.0/24"))
    heard = lab.sh("internet", f"timeout 5 socat -u TCP:{bastion.public}:8000,bind=192.0.2.10 -")
    assert heard == f"{bastion.name} 192.0.2.10"


def test_private_zone_is_seen_only_inside(lab, vpc, bastion, worker_a, undo):
    undo(vpc.allow(vpc.bastions, 8000, "0.0.0.0/0"))
    route53 = lab.client("route53")
    place = {"VPC": {"VPCRegion": REGION, "VPCId": vpc.id}, "HostedZoneConfig": {"PrivateZone": True}}
    for reference, address, options in (("out", bastion.public, {}), ("in", bastion.address, place)):
        zone = route53.create_hosted_zone(Name="split.test", CallerReference=reference, **options)["HostedZone"]["Id"]
        for name in ("door", f"*.{reference}"):
            record = {"Name": f"{name}.split.test", "Type": "A", "TTL": 1, "ResourceRecords": [{"Value": address}]}
            change = {"Action": "CREATE", "ResourceRecordSet": record}
            route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={"Changes": [change]})
    assert worker_a.resolve("door.split.test") == worker_a.resolve("any.in.split.test") == {bastion.address}
    assert worker_a.resolve("any.out.split.test") == set()
    assert lab.greeting("door.split.test", 8000).startswith(bastion.name)
    assert lab.greeting("any.in.split.test", 8000) == ""


def test_operator_of_an_internal_cluster_sits_in_the_vpc(lab, vpc, worker_a, undo, tmp_path):
    example = lab.settings["slipway_manifest"]
    with open(example) as file:
        text = file.read().replace("      type: Public", "      type: Internal", 1)
    mirrors = (
        "  assets: {fileRepository: 'https://files.example.org/k8s', containerProxy: images.example.org/proxied}\n"
    )
    (tmp_path / "internal.yaml").write_text(
        text.replace("198.51.100.0/24", "10.30.0.0/16").replace("  authorization:\n", mirrors + "  authorization:\n")
    )
    undo(vpc.allow(vpc.workers, 8000, "10.30.0.0/16"))
    undo(lab.run, "up", f"--manifest={example}")
    lab.run("up", f"--manifest={tmp_path / 'internal.yaml'}")
    assert lab.greeting(f"{worker_a.name}.{REGION}.compute.internal", 8000) == f"{worker_a.name} 10.30.255.254"
    assert worker_a.succeeds(MIRROR.replace("mirror.lab.test", "files.example.org/k8s"))
    assert "3.10.1" in worker_a.sh("curl -sf https://images.example.org/v2/proxied/pause/tags/list")
