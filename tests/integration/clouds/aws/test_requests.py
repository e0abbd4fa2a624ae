"""What apply leaves in the cloud is the requests that the prover walks: no more, no less, and no other."""

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.aws.security_groups.permissions import Permission
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.apply import reconciler
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.model import edge
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.model.resources import aws_resources
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.model.vpc_endpoints import endpoints_of
from ansible_collections.slipway.cluster.plugins.plugin_utils.core import references

from support.aws_account import NAME, VARIED


def assert_rules(account, plan, resolve):
    groups = edge.security_groups(plan, resolve)
    ids = {group.label: resolve(references.security_group(group.label)) for group in groups}
    live = account.client("ec2").describe_security_group_rules()["SecurityGroupRules"]
    for group in groups:
        for is_egress, rules in ((False, group.ingress), (True, group.egress)):
            found = [rule for rule in live if (rule["GroupId"], rule["IsEgress"]) == (ids[group.label], is_egress)]
            if rules is not None:
                assert set(map(Permission.found, found)) == {Permission.wanted(rule, ids) for rule in rules}


def assert_classic_balancer(account, request):
    (live,) = account.client("elb").describe_load_balancers()["LoadBalancerDescriptions"]
    listeners = [description["Listener"] for description in live["ListenerDescriptions"]]
    assert {(got["LoadBalancerPort"], got["InstancePort"], got.get("SSLCertificateId")) for got in listeners} == {
        (listener.port, listener.instance_port, *(listener.certificates or [None])) for listener in request.listeners
    }
    assert live["HealthCheck"]["Target"] == f"{request.health_check.protocol}:{request.health_check.port}"
    assert sorted(live["SecurityGroups"]) == request.security_groups


def assert_network_balancer(account, request):
    elb = account.client("elbv2")
    (live,) = elb.describe_load_balancers(Names=[request.name])["LoadBalancers"]
    assert sorted(live["SecurityGroups"]) == request.security_groups
    listed = elb.describe_target_groups(LoadBalancerArn=live["LoadBalancerArn"])["TargetGroups"]
    groups = {group["TargetGroupName"]: group for group in listed}
    listeners = elb.describe_listeners(LoadBalancerArn=live["LoadBalancerArn"])["Listeners"]
    assert {(got["Port"], got["Protocol"], got["DefaultActions"][0]["TargetGroupArn"]) for got in listeners} == {
        (sent.port, sent.protocol, groups[sent.target_group]["TargetGroupArn"]) for sent in request.listeners
    }
    for sent in request.target_groups:
        got = groups[sent.name]
        assert (got["Port"], got["HealthCheckProtocol"]) == (sent.port, sent.health_check.protocol)
        assert got["HealthCheckPort"] == (sent.health_check.port or "traffic-port")
        if sent.targets:
            health = elb.describe_target_health(TargetGroupArn=got["TargetGroupArn"])["TargetHealthDescriptions"]
            assert {target["Target"]["Id"] for target in health} == {target.id for target in sent.targets}


def assert_routes(account, plan, resolve):
    for table in aws_resources(plan).route_tables:
        assert account.routes(table.name) == {to: resolve(via).partition("-")[0] for to, via in table.routes.items()}
    for endpoint in endpoints_of(plan.cluster):
        live = account.named("describe_vpc_endpoints", endpoint.name)
        live["SecurityGroupIds"] = [group["GroupId"] for group in live.get("Groups", [])]
        assert {key: live[key] for key in endpoint.request} == resolve(endpoint.request)


def assert_records(account, plan, resolve):
    def targets(live):
        if "AliasTarget" in live:
            return [live["AliasTarget"]["DNSName"].rstrip(".")]
        return [value["Value"] for value in live["ResourceRecords"]]

    assert {key: targets(live) for key, live in account.records().items()} == {
        (record.name.removesuffix(f".{NAME}"), record.type): [record.alias.dns_name] if record.alias else record.values
        for record in edge.records(plan, resolve)
        if not record.absent
    }


@pytest.mark.parametrize("name", VARIED)
def test_the_cloud_holds_exactly_the_requests(account, name, monkeypatch):
    contexts = []
    converge = reconciler.converge

    def remember(context, *arguments, **options):
        contexts.append(context)
        converge(context, *arguments, **options)

    monkeypatch.setattr(reconciler, "converge", remember)
    text, settings = VARIED[name]
    account.prepare(text)
    plan = account.apply(text, **settings).plan
    resolve = [context for context in contexts if not context.preview][-1].values.resolve

    assert_rules(account, plan, resolve)
    for balancer in plan.balancers:
        check = assert_classic_balancer if balancer.kind == "classic" else assert_network_balancer
        check(account, edge.load_balancer(plan, balancer, resolve))
    assert_routes(account, plan, resolve)
    assert_records(account, plan, resolve)
