"""Who is asking: STS says whose credentials signed the token, and EC2 says what that instance is."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import NamedTuple

from ....common.errors import SlipwayError
from ....common.pki.node_profiles import GROUP_PREFIX, JOIN_PREFIX, MACHINE_PREFIX, NODE_PREFIX, NODES_GROUP
from ....common.web import Server
from ...controller.groups import Group, Groups
from ...controller.refusal import unverified
from .instances import Instances
from .query import is_passing, parse_xml
from .tokens import read_token

_INSTANCE_SESSION = re.compile(r"arn:([^:]+):sts::(\d+):assumed-role/([^/]+)/(i-[0-9a-f]+)")


@dataclass(frozen=True)
class ClientCertificate:
    """One that TLS has already checked against the cluster's CA."""

    common_name: str = ""
    organization: str = ""
    names: tuple[str, ...] = ()

    def is_of(self, node_name: str) -> bool:
        return (self.common_name, self.organization) == (NODE_PREFIX + node_name, NODES_GROUP)


class Call(NamedTuple):
    """All that tells who is asking."""

    token: str
    certificate: ClientCertificate = ClientCertificate()
    address: str = ""
    proof: str = ""


@dataclass(frozen=True)
class Identity:
    node_name: str
    certificate_names: tuple[str, ...]
    group: Group
    # It holds the node's present key, so its being registered is no objection.
    renews: bool
    in_cloud: bool = True
    # The last check, which may leave a record. It gets the keys of a request that is sound in every other way.
    admit: Callable[[dict[str, str]], None] | None = None


def identify_machine(certificate: ClientCertificate, groups: Groups) -> Identity | None:
    """A machine with no cloud identity has a certificate in its place. Return None for any other caller."""
    prefix = next((p for p in (JOIN_PREFIX, MACHINE_PREFIX) if certificate.common_name.startswith(p)), None)
    if prefix is None:
        return None
    name = certificate.common_name[len(prefix) :]
    group = groups.get(certificate.organization.partition(GROUP_PREFIX)[2])
    if group is None or group.role != "node":
        raise unverified(f"the certificate of {name} names no worker group")
    return Identity(name, certificate.names, group, renews=prefix == MACHINE_PREFIX, in_cloud=False)


@dataclass(frozen=True)
class AwsVerifier:
    cluster: str
    partition: str
    account: str
    sts: Server
    instances: Instances
    groups: Groups
    clock: Callable[[], float] = time.time

    def verify(self, call: Call, body: bytes) -> Identity:
        role, instance_id = self._signer(call.token, body)
        instance = self.instances.look_up([instance_id]).get(instance_id)
        if instance is None or instance.state not in ("pending", "running"):
            raise unverified(f"{instance_id} is {instance.state if instance else 'unknown to EC2'}")
        if instance.cluster != self.cluster:
            raise unverified(f"{instance_id} is not tagged as part of {self.cluster}")
        group = self.groups.get(instance.group)
        if group is None or group.role != "node":
            raise unverified(f"{instance_id} is in no worker group of {self.cluster}")
        profile = instance.profile_arn.rpartition("/")[2]
        if profile not in group.profiles:
            raise unverified(f"{instance_id} does not have the instance profile {group.instance_profile}")
        if role not in group.profiles[profile]:
            raise unverified(f"{instance_id} signed as role {role}, which group {group.name} does not use")
        names = (instance.id, instance.private_name, *instance.addresses)
        return Identity(instance.id, tuple(name for name in names if name), group, call.certificate.is_of(instance.id))

    def _signer(self, token: str, body: bytes) -> tuple[str, str]:
        request = read_token(token, body, self.sts.url, self.clock())
        status, answer = self.sts.request(request.method, request.path, request.body, request.headers)
        root = parse_xml(answer)
        code = root.findtext(".//Code", "")
        if is_passing(status, code):
            raise SlipwayError(f"{self.sts.url} answered {status} {code}")
        if status != HTTPStatus.OK or root.tag != "GetCallerIdentityResponse":
            raise unverified(f"STS refused the token: {status} {code}")
        arn = root.findtext("GetCallerIdentityResult/Arn", "")
        session = _INSTANCE_SESSION.fullmatch(arn)
        if session is None:
            raise unverified(f"{arn} is not an instance")
        partition, account, role, instance_id = session.groups()
        if (partition, account) != (self.partition, self.account):
            raise unverified(f"{arn} is of another account")
        return role, instance_id
