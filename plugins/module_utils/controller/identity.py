"""Who is asking: STS says whose credentials signed the token, and EC2 says what that instance is."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from http import HTTPStatus

from .. import tags
from ..errors import SlipwayError
from ..instance.ec2 import Ec2, parse_xml
from ..web import Server
from .groups import Group, Groups
from .refusal import unverified
from .tokens import read_token

_INSTANCE_SESSION = re.compile(r"arn:([^:]+):sts::(\d+):assumed-role/([^/]+)/(i-[0-9a-f]+)")


@dataclass(frozen=True)
class Identity:
    node_name: str
    certificate_names: tuple[str, ...]
    group: Group


@dataclass(frozen=True)
class AwsVerifier:
    cluster: str
    partition: str
    account: str
    sts: Server
    ec2: Ec2
    groups: Groups

    def verify(self, token: str, body: bytes) -> Identity:
        role, instance_id = self._signer(token, body)
        instance = next(iter(self.ec2.instances("instance-id", [instance_id])), None)
        if instance is None or instance.state not in ("pending", "running"):
            raise unverified(f"{instance_id} is {instance.state if instance else 'unknown to EC2'}")
        if instance.tags.get(tags.CLUSTER) != self.cluster:
            raise unverified(f"{instance_id} is not tagged as part of {self.cluster}")
        group = self.groups.get(instance.tags.get(tags.GROUP, ""))
        if group is None or group.role != "node":
            raise unverified(f"{instance_id} is in no worker group of {self.cluster}")
        if role not in group.iam_roles:
            raise unverified(f"{instance_id} signed as role {role}, which group {group.name} does not use")
        if instance.profile_arn.rpartition("/")[2] != group.instance_profile:
            raise unverified(f"{instance_id} does not have the instance profile {group.instance_profile}")
        names = (instance.id, instance.private_name, *instance.addresses)
        return Identity(instance.id, tuple(name for name in names if name), group)

    def _signer(self, token: str, body: bytes) -> tuple[str, str]:
        request = read_token(token, body, self.sts.url, time.time())
        status, answer = self.sts.request(request.method, request.path, request.body, request.headers)
        root = parse_xml(answer)
        code = root.findtext(".//Code", "")
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS or "Throttl" in code:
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
