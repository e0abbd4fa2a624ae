"""VPC endpoints in a VPC that the cluster owns."""

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError

from support.air_gap import island, remove_endpoints
from support.aws_account import NAME, manifest, plan_offline


def subnet(letter, number):
    place = {"zone": f"eu-west-1{letter}", "cidr": f"10.0.{number}.0/24"}
    return {"name": letter, "type": "Private", "egress": "External", **place}


def closed(more=None, **groups):
    cluster = {
        "subnets": [subnet("a", 1), subnet("b", 2)],
        "topology": {"dns": {"type": "None"}},
        "api": {"loadBalancer": {"type": "Internal", "class": "Network"}},
        "kubernetesApiAccess": ["10.0.0.0/8"],
        "assets": {"containerProxy": "registry.example.com"},
    }
    return manifest(cluster | (more or {}), **groups)


def endpoints(account):
    found = account.client("ec2").describe_vpc_endpoints()["VpcEndpoints"]
    return {one["ServiceName"].split(".", 3)[3]: one for one in found if one["State"] == "available"}


def test_they_are_made_before_any_machine_mended_and_pruned(account):
    warm = closed(nodes={"minSize": 0, "warmPool": {"enableLifecycleHook": True}, "subnets": ["a", "b"]})
    account.prepare(warm)
    account.apply(warm, vpc_endpoints=True)
    writes, made = account.writes(), endpoints(account)
    assert "CreateVpcEndpoint" not in writes[writes.index("CreateAutoScalingGroup") :]
    assert "CreateInternetGateway" not in writes
    assert set(made) == {"autoscaling", "ec2", "s3", "sts"}
    assert len(made["s3"]["RouteTableIds"]) == 1
    assert made["sts"]["PrivateDnsEnabled"]
    assert len(made["sts"]["SubnetIds"]) == 2
    assert account.ingress(made["sts"]["Groups"][0]["GroupId"]) == {("tcp", 443, "10.0.0.0/16")}

    ec2, s3 = account.client("ec2"), made["s3"]
    remove_endpoints(ec2, "sts")
    ec2.modify_vpc_endpoint(VpcEndpointId=s3["VpcEndpointId"], RemoveRouteTableIds=s3["RouteTableIds"])
    cold = closed(nodes={"subnets": ["a", "b"]})
    changes = account.converge(cold, vpc_endpoints=True).changes
    assert {(change.action, change.name) for change in changes if change.kind == "vpc_endpoint"} == {
        ("create", f"sts.{NAME}"),
        ("update", f"s3.{NAME}"),
        ("delete", f"autoscaling.{NAME}"),
    }
    assert list(map(str, account.apply(cold).changes)) == ["update state remembered variables"]
    assert set(endpoints(account)) == {"ec2", "s3", "sts"}


def test_a_new_vpc_gets_what_check_mode_said(account):
    account.prepare(closed())
    assert len([c for c in account.converge(closed(), vpc_endpoints=True).changes if c.kind == "vpc_endpoint"]) == 3


def test_a_registry_in_ecr_adds_its_own_and_all_go_around_the_proxy():
    more = {
        "assets": {"containerRegistry": "123456789012.dkr.ecr.eu-west-1.amazonaws.com"},
        "egressProxy": {"httpProxy": {"host": "proxy.example.com"}},
    }
    plan = plan_offline(closed(more), vpc_endpoints=True)
    assert [one["service"] for one in plan["vpc_endpoints"]] == ["ec2", "ecr.api", "ecr.dkr", "s3", "sts"]
    assert {"dkr.ecr.eu-west-1.amazonaws.com", "sts.eu-west-1.amazonaws.com"} < set(plan["proxy"]["excludes"])


def test_a_shared_vpc_gets_none():
    findings = plan_offline(island(), vpc_endpoints=True)["findings"]
    assert [one["field"] for one in findings if one["severity"] == "error"] == ["slipway_vpc_endpoints"]


def test_the_prover_counts_on_those_that_are_planned():
    def verdicts(**settings):
        return {flow["name"]: flow["verdict"] for flow in plan_offline(closed(), **settings)["flows"]}

    calls = ("members-to-sts", "members-to-ec2", "members-to-store")
    assert {verdicts(vpc_endpoints=True)[call] for call in calls} == {"pass"}
    assert "pass" not in {verdicts()[call] for call in calls}


def test_without_the_sts_endpoint_nothing_is_written(account):
    assets = {"fileRepository": account.settings.file_mirror, "containerProxy": "registry.example.com"}
    text = island({"kubernetesVersion": "1.34.3", "assets": assets})
    account.prepare(text)
    assert account.apply(text, check=True).changes
    remove_endpoints(account.client("ec2"), "sts")
    with pytest.raises(SlipwayError, match=r"Create a VPC endpoint for com\.amazonaws\.eu-west-1\.sts"):
        account.apply(text)
    assert account.writes() == []


def test_a_private_zone_of_the_lab_names_the_proxy(account):
    proxy = {"httpProxy": {"host": "proxy.example.com", "port": 3128}}
    account.prepare(manifest({"topology": {"dns": {"type": "Private"}}, "egressProxy": proxy}))
    assert ("proxy.example.com.", "A") in account.records()
