"""Listeners forward real connections to targets that pass real health checks."""

import pytest

from support.lab import eventually

pytestmark = pytest.mark.hosts


class Nlb:
    def __init__(self, vpc, name, scheme):
        self.vpc, self.api, self.name, self.group = vpc, vpc.lab.client("elbv2"), name, vpc.group(name)
        kind = "private" if scheme == "internal" else "public"
        subnets = [vpc.subnets[f"{kind}-{zone}"] for zone in "ab"]
        created = self.api.create_load_balancer(
            Name=name, Type="network", Scheme=scheme, Subnets=subnets, SecurityGroups=[self.group]
        )["LoadBalancers"][0]
        self.arn, self.dns_name = created["LoadBalancerArn"], created["DNSName"]

    def listen(self, port, targets, certificate=None, **options):
        pool = self.api.create_target_group(
            Name=f"{self.name}-{port}",
            VpcId=self.vpc.id,
            TargetType="instance" if targets[0].startswith("i-") else "ip",
            **{"Protocol": "TCP", "Port": port} | options,
        )["TargetGroups"][0]["TargetGroupArn"]
        self.api.register_targets(TargetGroupArn=pool, Targets=[{"Id": target} for target in targets])
        front = (
            {"Protocol": "TLS", "Certificates": [{"CertificateArn": certificate}]}
            if certificate
            else {"Protocol": "TCP"}
        )
        action = {"Type": "forward", "TargetGroupArn": pool}
        self.api.create_listener(LoadBalancerArn=self.arn, Port=port, DefaultActions=[action], **front)
        self.vpc.allow(self.group, port, "0.0.0.0/0")
        return pool

    def healthy(self, pool):
        found = self.api.describe_target_health(TargetGroupArn=pool)["TargetHealthDescriptions"]
        return {each["Target"]["Id"] for each in found if each["TargetHealth"]["State"] == "healthy"}


def test_health_follows_the_targets_and_steers_dns(vpc, bastion, worker_a, worker_b, undo):
    nlb = Nlb(vpc, "zones", "internal")
    pool = nlb.listen(8000, [worker_a.address, worker_b.address], HealthCheckPort="8002")
    undo(vpc.allow(vpc.workers, 8000, nlb.group))
    node_a, node_b = sorted(eventually(lambda: len(found := bastion.resolve(nlb.dns_name)) == 2 and found))
    assert bastion.call(node_a, 8000) == f"{worker_a.name} {node_a}", "with no healthy target it fails open"
    assert nlb.healthy(pool) == set()

    undo(vpc.allow(vpc.workers, 8002, nlb.group))
    eventually(lambda: nlb.healthy(pool) == {worker_a.address, worker_b.address})
    worker_b.sh("systemctl stop greet8002")
    undo(worker_b.sh, "systemd-run socat TCP-LISTEN:8002,fork,reuseaddr EXEC:greet")
    eventually(lambda: nlb.healthy(pool) == {worker_a.address})
    assert bastion.resolve(nlb.dns_name) == {node_a}

    cross_zone = {"Key": "load_balancing.cross_zone.enabled", "Value": "true"}
    nlb.api.modify_load_balancer_attributes(LoadBalancerArn=nlb.arn, Attributes=[cross_zone])
    eventually(lambda: bastion.resolve(nlb.dns_name) == {node_a, node_b})
    assert {bastion.call(node_b, 8000) for _ in range(3)} == {f"{worker_a.name} {node_b}"}


def test_reload_keeps_connections_and_health(lab, vpc, bastion, worker_a, undo):
    worker_a.sh("systemd-run socat TCP-LISTEN:9000,fork,reuseaddr PIPE")
    nlb = Nlb(vpc, "reload", "internal")
    undo(vpc.allow(vpc.workers, 9000, nlb.group))
    pool = nlb.listen(9000, [worker_a.address])
    eventually(lambda: nlb.healthy(pool))
    talk = (
        f"(echo one; until [ -e /run/go ]; do sleep 0.2; done; echo two) | socat - TCP:{nlb.dns_name}:9000 >/run/heard"
    )
    bastion.sh(f"systemd-run sh -c '{talk}'")
    eventually(lambda: bastion.succeeds("grep one /run/heard"))
    nlb.listen(9001, [worker_a.address])
    lab.status()
    assert nlb.healthy(pool) == {worker_a.address}
    bastion.sh("touch /run/go")
    eventually(lambda: bastion.succeeds("grep two /run/heard"), 5)


def test_http_health_check_goes_by_the_status_code(lab, vpc, worker_a, undo):
    worker_a.sh("mkdir /run/site; systemd-run python3 -m http.server --directory /run/site 9080")
    nlb = Nlb(vpc, "http", "internal")
    undo(vpc.allow(vpc.workers, 9080, nlb.group))
    pool = nlb.listen(9080, [worker_a.address], HealthCheckProtocol="HTTP", HealthCheckPath="/healthz")
    eventually(lambda: worker_a.succeeds("[ $(journalctl | grep -c 'GET /healthz.* 404') -ge 3 ]"))
    assert nlb.healthy(pool) == set()
    worker_a.sh("touch /run/site/healthz")
    eventually(lambda: nlb.healthy(pool))


def test_instance_targets_see_the_client_and_cannot_hairpin(lab, vpc, worker_a, worker_b, undo):
    public, internal = Nlb(vpc, "public", "internet-facing"), Nlb(vpc, "hairpin", "internal")
    pools = [nlb.listen(8001, [worker_a.id]) for nlb in (public, internal)]
    for nlb, pool in zip((public, internal), pools, strict=True):
        undo(vpc.allow(vpc.workers, 8001, nlb.group))
        eventually(lambda nlb=nlb, pool=pool: nlb.healthy(pool))
    lab.status()
    assert lab.greeting(public.dns_name, 8001) == f"{worker_a.name} 198.51.100.10"
    assert worker_b.call(public.dns_name, 8001) == f"{worker_a.name} {vpc.nat_address}"
    assert worker_b.call(internal.dns_name, 8001) == f"{worker_a.name} {worker_b.address}"
    assert worker_a.call(internal.dns_name, 8001) == "timeout"


def test_tls_listeners_present_the_certificate_and_encrypt_again(lab, vpc, bastion, worker_a, undo):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={0} -keyout /run/{0}.pem -out /run/{0}.crt 2>/dev/null"
    key, _, body = bastion.sh(f"{make.format('front.test')}; cat /run/front.test.pem /run/front.test.crt").partition(
        "-----BEGIN CERT"
    )
    imported = lab.client("acm").import_certificate(Certificate=f"-----BEGIN CERT{body}", PrivateKey=key)
    worker_a.sh(
        f"{make.format('back')}; systemd-run socat"
        " OPENSSL-LISTEN:9443,fork,reuseaddr,verify=0,key=/run/back.pem,cert=/run/back.crt EXEC:greet"
    )
    nlb = Nlb(vpc, "tls", "internal")
    undo(vpc.allow(vpc.workers, 9443, nlb.group))
    nlb.listen(443, [worker_a.address], imported["CertificateArn"], Protocol="TLS", Port=9443)

    elb = lab.client("elb")
    listener = {"Protocol": "SSL", "LoadBalancerPort": 443, "InstanceProtocol": "SSL", "InstancePort": 9443}
    classic = elb.create_load_balancer(
        LoadBalancerName="classic",
        Listeners=[listener | {"SSLCertificateId": imported["CertificateArn"]}],
        Subnets=[vpc.subnets["public-a"]],
        SecurityGroups=[nlb.group],
    )["DNSName"]
    check = {"Target": "SSL:9443", "Interval": 10, "Timeout": 5, "UnhealthyThreshold": 2, "HealthyThreshold": 2}
    elb.configure_health_check(LoadBalancerName="classic", HealthCheck=check)
    elb.register_instances_with_load_balancer(LoadBalancerName="classic", Instances=[{"InstanceId": worker_a.id}])
    eventually(
        lambda: elb.describe_instance_health(LoadBalancerName="classic")["InstanceStates"][0]["State"] == "InService"
    )

    for name in (nlb.dns_name, classic):
        client = f"timeout 3 socat -u OPENSSL:{name}:443,cafile=/run/front.test.crt,commonname=front.test -"
        eventually(lambda client=client: bastion.succeeds(f"{client} | grep {worker_a.name}"), 10)
