"""The machines' IAM roles. A worker needs no right at all: asking STS who one is takes none."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ....module_utils import tags
from ....module_utils.store import layout
from ...manifest.spec import Cluster, Role
from .. import references
from ..names import iam_name, owned_tags
from ..references import Pending
from .partitions import partition_of

Policy = dict[str, Any]

ECR_PULL = ("GetAuthorizationToken", "BatchCheckLayerAvailability", "GetDownloadUrlForLayer", "BatchGetImage")
VOLUME_KEY_USE = ("CreateGrant", "Decrypt", "DescribeKey", "GenerateDataKeyWithoutPlaintext", "ReEncrypt*")


@dataclass(frozen=True)
class IamRole:
    """A role, and the instance profile of the same name that holds it."""

    name: str
    trust: Policy
    inline_policies: dict[str, Policy]
    managed_policies: tuple[str, ...]
    permissions_boundary: str
    tags: dict[str, str]


def build_roles(cluster: Cluster, pod_route_tables: list[Pending]) -> list[IamRole]:
    roles = []
    for role in dict.fromkeys(group.role for group in cluster.groups):
        name = iam_name(cluster, role)
        own = _member_statements(cluster, pod_route_tables) if role == Role.CONTROL_PLANE else []
        if cluster.iam.pulls_from_ecr and role != Role.BASTION:
            own.append(_allow("ecr", ECR_PULL, ["*"]))
        statements = {name: own, f"additional.{name}": cluster.iam.statements.get(role, [])}
        roles.append(
            IamRole(
                name=name,
                trust=_trust(cluster),
                inline_policies={title: _policy(listed) for title, listed in statements.items() if listed},
                managed_policies=cluster.iam.managed_policies.get(role, ()),
                permissions_boundary=cluster.iam.permissions_boundary,
                tags=owned_tags(cluster, name),
            )
        )
    return roles


def _policy(statements: list[Policy]) -> Policy:
    return {"Version": "2012-10-17", "Statement": statements}


def _trust(cluster: Cluster) -> Policy:
    partition = partition_of(cluster.region)
    suffix = "amazonaws.com" if partition.name == "aws-eusc" else partition.dns_suffix
    return _policy([{"Effect": "Allow", "Principal": {"Service": f"ec2.{suffix}"}, "Action": "sts:AssumeRole"}])


def _allow(service: str, actions: tuple[str, ...], resources: list[str], **conditions: Policy) -> Policy:
    statement = {"Effect": "Allow", "Action": [f"{service}:{action}" for action in actions], "Resource": resources}
    return {**statement, "Condition": conditions} if conditions else statement


def _member_statements(cluster: Cluster, pod_route_tables: list[Pending]) -> list[Policy]:
    partition = partition_of(cluster.region)

    def ec2(resource: str) -> Pending:
        return Pending(f"arn:{partition.name}:ec2:{cluster.region}:{references.ACCOUNT}:{resource}")

    def key_use(service: str, actions: tuple[str, ...]) -> Policy:
        return _allow("kms", actions, ["*"], StringLike={"kms:ViaService": f"{service}.*.amazonaws.com"})

    ours = {f"aws:ResourceTag/{tags.CLUSTER}": cluster.name}
    members = {**ours, "aws:ResourceTag/k8s.io/role/control-plane": "1"}
    statements = [
        _allow("ec2", ("DescribeInstances", "DescribeRouteTables", "DescribeVolumes"), ["*"]),
        _allow("ec2", ("AttachVolume",), [ec2("instance/*"), ec2("volume/*")], StringEquals=members),
    ]
    if pod_route_tables:
        tables: list[str] = [ec2(f"route-table/{table}") for table in pod_route_tables]
        statements.append(_allow("ec2", ("CreateRoute", "DeleteRoute", "ReplaceRoute"), tables))
        statements.append(_allow("ec2", ("ModifyInstanceAttribute",), [ec2("instance/*")], StringEquals=ours))
    if any(member.disk.kms_key for etcd in cluster.etcd for member in etcd.members):
        statements.append(key_use("ec2", VOLUME_KEY_USE))
    if cluster.store.bucket:
        bucket = f"arn:{partition.name}:s3:::{cluster.store.bucket}"
        statements += [
            _allow("s3", ("GetObject",), [f"{bucket}/{cluster.store.path}/*"]),
            _allow("s3", ("PutObject",), [f"{bucket}/{cluster.store.path}/{layout.ETCD_FOLDER}/*"]),
            # Without this, S3 answers "denied" for a key that is merely absent.
            _allow("s3", ("ListBucket",), [bucket]),
            key_use("s3", ("Decrypt", "GenerateDataKey")),
        ]
    return statements
