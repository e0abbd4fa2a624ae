"""API-server-only groups."""

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.model.resources import aws_resources
from botocore.exceptions import ClientError

from support.aws_account import NAME, Account, manifest, plan_offline


def with_balancer(kind: str) -> str:
    return manifest({"api": {"loadBalancer": {"class": kind}}}, servers={"role": "APIServer"})


def test_members_register_them_behind_a_network_balancer(account: Account) -> None:
    text = with_balancer("Network")
    outcome = account.build(text)
    (target_group,) = account.client("elbv2").describe_target_groups()["TargetGroups"]
    arn = target_group["TargetGroupArn"]
    assert aws_resources(outcome.plan).api_target_groups == [f"${{target_group.{target_group['TargetGroupName']}}}"]
    assert account.group("servers.apiservers")["TargetGroupARNs"] == []

    as_member = account.cloud.instance_client("elbv2", account.instance_id("member.masters"))
    as_member.register_targets(TargetGroupArn=arn, Targets=[{"Id": "10.0.16.200"}])
    assert account.apply(text).changes == []
    assert len(as_member.describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"]) == 2

    masters = account.named("describe_security_groups", f"masters.{NAME}")["GroupId"]
    assert account.template("servers.apiservers")["NetworkInterfaces"][0]["Groups"] == [masters]
    as_server = account.cloud.instance_client("s3", account.instance_id("servers.apiservers"))
    as_server.get_object(Bucket="fields-state", Key=f"{NAME}/pki/private/etcd-clients-ca/keyset.yaml")
    with pytest.raises(ClientError, match="AccessDenied"):
        as_server.get_object(Bucket="fields-state", Key=f"{NAME}/pki/private/etcd-peers-ca-main/keyset.yaml")


def test_auto_scaling_registers_them_behind_a_classic_balancer(account: Account) -> None:
    text = with_balancer("Classic")
    account.prepare(text)
    assert aws_resources(account.apply(text).plan).api_target_groups == []
    (balancer,) = account.client("elb").describe_load_balancers()["LoadBalancerDescriptions"]
    serving = {account.instance_id(group) for group in ("member.masters", "servers.apiservers")}
    assert {instance["InstanceId"] for instance in balancer["Instances"]} == serving


def test_the_plan_has_their_flows() -> None:
    rules = {(r["group"], r["from_port"], r["peer"]) for r in plan_offline(with_balancer("Network"))["firewall"]}
    assert rules >= {
        ("control_plane", 4001, "api_server"),
        ("api_server", 443, "api_load_balancer"),
        ("api_server", 443, "node"),
        ("node", 10250, "api_server"),
    }
    assert ("control_plane", 4001, "node") not in rules
