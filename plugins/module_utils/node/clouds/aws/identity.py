"""Who is asking: STS says whose credentials signed the token, and EC2 says what that instance is."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import cast

from ....common.errors import SlipwayError
from ....common.web import Server
from ...controller.groups import Groups
from ...controller.identity import Call, Identity
from ...controller.refusal import unverified
from .contract import GroupKeys
from .instances import Instances
from .query import is_transient, parse_xml
from .tokens import read_token

_INSTANCE_SESSION = re.compile(r"arn:([^:]+):sts::(\d+):assumed-role/([^/]+)/(i-[0-9a-f]+)")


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
        if group is None or group["role"] != "node":
            raise unverified(f"{instance_id} is in no worker group of {self.cluster}")
        keys = cast(GroupKeys, group)
        current_profile = keys.get("instance_profile", "")
        roles = {**keys.get("former_profiles", {}), current_profile: keys.get("iam_roles", [])}
        profile = instance.profile_arn.rpartition("/")[2]
        if profile not in roles:
            raise unverified(f"{instance_id} does not have the instance profile {current_profile}")
        if role not in roles[profile]:
            raise unverified(f"{instance_id} signed as role {role}, which group {group['name']} does not use")
        names = (instance.id, instance.private_name, *instance.addresses)
        return Identity(instance.id, tuple(name for name in names if name), group, call.certificate.is_of(instance.id))

    def _signer(self, token: str, body: bytes) -> tuple[str, str]:
        request = read_token(token, body, self.sts.url, self.clock())
        status, answer = self.sts.request(request.method, request.path, request.body, request.headers)
        root = parse_xml(answer)
        code = root.findtext(".//Code", "")
        if is_transient(status, code):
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
