"""A cluster as kOps leaves it, made with the plain SDK: its resources, its state store and an etcd backup."""

import gzip
import json
import os
import subprocess
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd.scratch import _CLIENT_URL, Scratch
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply import state
from botocore.exceptions import ClientError
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from integration.operations.doctor.test_kops_cluster import TRUST, boot_script
from support.aws_account import NAME, Json, manifest
from support.lab import eventually

OFFICE, ZONE, BUCKET = "198.51.100.0/24", "eu-west-1a", "fields-state"
# kOps' names for this cluster's balancer and target group.
BALANCER, TARGETS = "api-fields-example-com-q4ipus", "tcp-fields-example-com-40s8sr"
ETCD = [{"name": name, "etcdMembers": [{"name": "a", "instanceGroup": "member"}]} for name in ("main", "events")]
SPEC = {
    "api": {"loadBalancer": {"type": "Public", "class": "Network"}},
    "sshAccess": [OFFICE],
    "encryptionConfig": True,
    "networking": {"kubenet": {}},
    "etcdClusters": ETCD,
}
FILLED_IN = {
    "serviceClusterIPRange": "100.64.0.0/13",
    "podCIDR": "100.96.0.0/11",
    "clusterDNSDomain": "cluster.local",
    "kubeAPIServer": {
        "serviceAccountIssuer": f"https://api.internal.{NAME}",
        "apiAudiences": ["kubernetes.svc.default"],
    },
}
# It dates from before kOps renamed the first two.
KEYSETS = ("ca", "master", "apiserver-aggregator-ca", "etcd-clients-ca", "etcd-peers-ca-main", "etcd-peers-ca-events")
ENCRYPTION_KEY = bytes(range(32))
ENCRYPTION = {
    "apiVersion": "apiserver.config.k8s.io/v1",
    "kind": "EncryptionConfiguration",
    "resources": [
        {
            "resources": ["secrets"],
            "providers": [{"aescbc": {"keys": [{"name": "key1", "secret": b64encode(ENCRYPTION_KEY).decode()}]}}],
        }
    ],
}


def owned(name: str, **more: str) -> list[Json]:
    tags = {"Name": name, "KubernetesCluster": NAME, f"kubernetes.io/cluster/{NAME}": "owned", **more}
    return [{"Key": key, "Value": value} for key, value in tags.items()]


@dataclass
class Kops:
    client: Callable[[str], Any]
    # Before 1.29, kOps gave a Network balancer no security group.
    balancer_has_group: bool = False

    def put(self, path: str, data: bytes) -> None:
        self.client("s3").put_object(Bucket=BUCKET, Key=f"{NAME}/{path}", Body=data)

    def fill_store(self, snapshot: bytes = b"no data" + sha256(b"no data").digest()) -> None:
        cluster = next(yaml.safe_load_all(manifest(SPEC)))
        self.put("config", yaml.safe_dump(cluster).encode())
        self.put("cluster-completed.spec", yaml.safe_dump(cluster | {"spec": cluster["spec"] | FILLED_IN}).encode())
        for name in KEYSETS:
            self.put(f"pki/private/{name}/keyset.yaml", state.new_keyset_text(name))
        self.put_encryption_config(ENCRYPTION)
        folder = f"backups/etcd/main/{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}-000007"
        self.put(f"{folder}/etcd.backup.gz", gzip.compress(snapshot))
        self.put(f"{folder}/_etcd_backup.meta", json.dumps({"etcdVersion": "3.4.13"}).encode())

    def put_encryption_config(self, config: Json) -> None:
        self.put(
            "secrets/encryptionconfig",
            json.dumps({"Data": b64encode(yaml.safe_dump(config).encode()).decode()}).encode(),
        )

    def build(self) -> None:
        ec2, elbv2 = self.client("ec2"), self.client("elbv2")
        vpc = self._make("vpc", NAME, CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        place = {"VpcId": vpc, "CidrBlock": "10.0.16.0/20", "AvailabilityZone": ZONE}
        subnet = self._make("subnet", f"a.{NAME}", **place)["Subnet"]["SubnetId"]
        gateway = self._make("internet_gateway", NAME)["InternetGateway"]["InternetGatewayId"]
        ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
        table = self._make("route_table", NAME, VpcId=vpc)["RouteTable"]["RouteTableId"]
        ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
        resolver = [{"Key": "domain-name-servers", "Values": ["AmazonProvidedDNS"]}]
        options = ec2.create_dhcp_options(DhcpConfigurations=resolver)["DhcpOptions"]["DhcpOptionsId"]
        ec2.create_tags(Resources=[options], Tags=owned(NAME))
        ec2.associate_dhcp_options(DhcpOptionsId=options, VpcId=vpc)
        for etcd in ETCD:
            self._make("volume", f"a.etcd-{etcd['name']}.{NAME}", AvailabilityZone=ZONE, Size=20, VolumeType="gp3")
        groups = self._firewall(vpc)

        fronted = {"SecurityGroups": [groups["api-elb"]]} if self.balancer_has_group else {}
        (balancer,) = elbv2.create_load_balancer(
            Name=BALANCER, Type="network", Subnets=[subnet], Tags=owned(f"api.{NAME}"), **fronted
        )["LoadBalancers"]
        made = elbv2.create_target_group(Name=TARGETS, Protocol="TCP", Port=443, VpcId=vpc, Tags=owned(TARGETS))
        targets = made["TargetGroups"][0]["TargetGroupArn"]
        forward = [{"Type": "forward", "TargetGroupArn": targets}]
        elbv2.create_listener(
            LoadBalancerArn=balancer["LoadBalancerArn"], Protocol="TCP", Port=443, DefaultActions=forward
        )
        self._group("member.masters", "masters", groups["masters"], subnet, [targets])
        self._group("nodes", "nodes", groups["nodes"], subnet, [])

        alias = {"DNSName": balancer["DNSName"], "HostedZoneId": balancer["CanonicalHostedZoneId"]}
        records = [{"Name": f"api.{NAME}", "AliasTarget": alias | {"EvaluateTargetHealth": False}}] + [
            {"Name": f"{label}.internal.{NAME}", "TTL": 60, "ResourceRecords": [{"Value": "10.0.16.99"}]}
            for label in ("api", "kops-controller")
        ]
        (zone,) = self.client("route53").list_hosted_zones()["HostedZones"]
        batch = {"Changes": [{"Action": "CREATE", "ResourceRecordSet": one | {"Type": "A"}} for one in records]}
        self.client("route53").change_resource_record_sets(HostedZoneId=zone["Id"], ChangeBatch=batch)

    def _make(self, kind: str, name: str, **parameters: Any) -> Json:
        tags = [{"ResourceType": kind.replace("_", "-"), "Tags": owned(name)}]
        return getattr(self.client("ec2"), f"create_{kind}")(TagSpecifications=tags, **parameters)

    def _firewall(self, vpc: str) -> dict[str, str]:
        names = ("masters", "nodes", *["api-elb"] * self.balancer_has_group)
        ids = {
            name: self._make(
                "security_group", f"{name}.{NAME}", GroupName=f"{name}.{NAME}", Description=name, VpcId=vpc
            )["GroupId"]
            for name in names
        }
        rules = [
            (group, "-1", -1, -1, peer)
            for group, peer in (("masters", "masters"), ("nodes", "masters"), ("nodes", "nodes"))
        ]
        rules += [("masters", "tcp", low, high, "nodes") for low, high in ((1, 2379), (2382, 4000), (4003, 65535))]
        rules += [
            ("masters", "udp", 1, 65535, "nodes"),
            ("masters", "tcp", 22, 22, OFFICE),
            ("nodes", "tcp", 22, 22, OFFICE),
        ]
        if self.balancer_has_group:
            rules += [("api-elb", "tcp", 443, 443, OFFICE), ("masters", "tcp", 443, 443, "api-elb")]
        else:
            rules += [("masters", "tcp", 443, 443, OFFICE), ("masters", "tcp", 443, 443, "10.0.0.0/16")]
        for group, protocol, low, high, peer in rules:
            source = {"UserIdGroupPairs": [{"GroupId": ids[peer]}]} if peer in ids else {"IpRanges": [{"CidrIp": peer}]}
            rule = {"IpProtocol": protocol, "FromPort": low, "ToPort": high, **source}
            self.client("ec2").authorize_security_group_ingress(GroupId=ids[group], IpPermissions=[rule])
        return ids

    def _group(self, label: str, plural: str, security_group: str, subnet: str, target_groups: list[str]) -> None:
        iam, role, name, group = self.client("iam"), f"{plural}.{NAME}", f"{label}.{NAME}", label.partition(".")[0]
        iam.create_role(RoleName=role, AssumeRolePolicyDocument=TRUST, Tags=owned(role))
        iam.create_instance_profile(InstanceProfileName=role, Tags=owned(role))
        iam.add_role_to_instance_profile(InstanceProfileName=role, RoleName=role)
        data = {
            "ImageId": self.client("ec2").describe_images()["Images"][0]["ImageId"],
            "InstanceType": "t3.medium",
            "IamInstanceProfile": {"Name": role},
            "NetworkInterfaces": [{"DeviceIndex": 0, "Groups": [security_group], "AssociatePublicIpAddress": True}],
            "UserData": b64encode(boot_script({"InstanceGroupName": group})).decode(),
        }
        tags = owned(name, **{"kops.k8s.io/instancegroup": group, f"k8s.io/role/{plural[:-1]}": "1"})
        self.client("ec2").create_launch_template(
            LaunchTemplateName=name,
            LaunchTemplateData=data,
            TagSpecifications=[{"ResourceType": "launch-template", "Tags": tags}],
        )
        asked = {
            "AutoScalingGroupName": name,
            "LaunchTemplate": {"LaunchTemplateName": name, "Version": "$Latest"},
            "VPCZoneIdentifier": subnet,
            "TargetGroupARNs": target_groups,
            "Tags": [tag | {"PropagateAtLaunch": True} for tag in tags],
        }
        scaling = self.client("autoscaling")
        eventually(lambda: _unless_too_new(scaling.create_auto_scaling_group, MinSize=1, MaxSize=1, **asked))


def _unless_too_new(call: Callable[..., Json], **parameters: Any) -> Json | None:
    try:
        return call(**parameters)
    except ClientError as error:
        if "Instance Profile" not in str(error):
            raise
        return None


def snapshot(programs: Path, folder: Path) -> bytes:
    """It has kOps' two controllers, a workload of the user's, and a Secret as aescbc stores it."""

    def workload(kind: str, namespace: str, name: str) -> tuple[str, bytes]:
        pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": name, "image": "absent"}]}}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": pod}
        return stored("apps/v1", kind, namespace, name, spec=spec | ({"replicas": 0} if kind == "Deployment" else {}))

    def stored(version: str, kind: str, namespace: str, name: str, **body: Any) -> tuple[str, bytes]:
        metadata = {"name": name, "namespace": namespace, "uid": f"uid-of-{name}"}
        text = json.dumps({"apiVersion": version, "kind": kind, "metadata": metadata, **body})
        return f"/registry/{kind.lower()}s/{namespace}/{name}", text.encode()

    key, secret = stored("v1", "Secret", "default", "password", data={"text": b64encode(b"swordfish").decode()})
    start, padder = os.urandom(16), padding.PKCS7(128).padder()
    cipher = Cipher(algorithms.AES(ENCRYPTION_KEY), modes.CBC(start)).encryptor()
    objects = [
        workload("DaemonSet", "kube-system", "kops-controller"),
        workload("Deployment", "kube-system", "dns-controller"),
        workload("Deployment", "default", "shop"),
        (key, b"k8s:enc:aescbc:v1:key1:" + start + cipher.update(padder.update(secret) + padder.finalize())),
    ]
    folder.mkdir()
    scratch = Scratch(programs, folder, "a", "https://127.0.0.1:2380", "kops")
    scratch.build([], 0)
    with scratch._running():
        for path, value in objects:
            line = [programs / "etcdctl", f"--endpoints={_CLIENT_URL}", "put", path]
            subprocess.run(line, input=value, cwd=folder, check=True, capture_output=True)
        scratch._etcdctl("snapshot", "save", str(folder / "backup"))
    return (folder / "backup").read_bytes()
