"""Launch templates."""

from __future__ import annotations

import gzip
import json
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import Any

from .....module_utils.aws.session import Aws, AwsError, Json
from .....module_utils.common.changes import Change
from .....module_utils.common.errors import SlipwayError
from ....model.boot.user_data import split_user_data
from ....model.boot.user_data import user_data as joined_user_data
from ..model.machines import BY_TERRAFORM, USER_DATA_BYTES, MachineGroup
from ..model.scaling import LATEST
from .context import AwsContext

DIGEST_PREFIX = "slipway:"
# In the description of a version that has taken the place of one with which a machine failed, before that one's.
IN_PLACE_OF = " in place of "
# Settings that Slipway sends only when they are asked for. Whatever else a template has was filled in by others.
OPTIONAL = (
    *("KeyName", "EbsOptimized", "Placement", "InstanceMarketOptions", "CreditSpecification"),
    *("Iops", "Throughput", "KmsKeyId", "Ipv6AddressCount", "HttpProtocolIpv6"),
)
UNSET: tuple[object, ...] = (None, 0, "", {}, "disabled")


def ensure_template(run: AwsContext, group: MachineGroup, *, is_held: bool, retries: bool) -> None:
    """A template that is held keeps the config that it has, and takes all else."""
    data = run.values.resolve(group.template)
    user_data = run.user_data(group.spec)
    latest = latest_version(run.aws, group.name)
    if template := run.owned.templates.get(group.name):
        run.retag("launch_template", group.name, template, group.tags)
    if latest is None:
        version = version_request(group, data, user_data)
        if run.creates("launch_template", group.name, machine_type=group.spec.machine_type, image=group.spec.image):
            run.create_tagged("create_launch_template", "launch-template", group.tags, **version)
        return
    have = latest["LaunchTemplateData"]
    if is_held and (script := split_user_data(user_data_in(have))[0]) != split_user_data(user_data)[0]:
        run.held.append(group.spec.name)
        user_data = joined_user_data(script, group.spec.user_data)
    version = version_request(group, data, user_data)
    description, _, failed = latest.get("VersionDescription", "").partition(IN_PLACE_OF)
    if failed == version["VersionDescription"] and not retries:
        run.held.append(group.spec.name)
    elif description != version["VersionDescription"]:
        keys = differences(have, data)
        before = {key: have.get(key) for key in keys}
        after = {key: data.get(key) for key in keys}
        if user_data_in(have) != user_data:
            # Users' own parts may hold anything.
            before["UserData"] = "(as before)"
            after["UserData"] = "(new)"
        is_terraforms_own = description == BY_TERRAFORM and not after
        if not is_terraforms_own and run.makes(Change("update", "launch_template", group.name, before, after)):
            run.ec2("create_launch_template_version", **version)


def version_request(group: MachineGroup, data: Json, user_data: bytes) -> Json:
    # AWS fills a template in, so a version is known by the digest of what was sent.
    digest = DIGEST_PREFIX + sha256(json.dumps(data, sort_keys=True).encode() + user_data).hexdigest()
    if user_data:
        data = {**data, "UserData": b64encode(_fitted(group, user_data)).decode()}
    return {"LaunchTemplateName": group.name, "VersionDescription": digest, "LaunchTemplateData": data}


def _fitted(group: MachineGroup, user_data: bytes) -> bytes:
    fitted = user_data if len(user_data) <= USER_DATA_BYTES else gzip.compress(user_data, mtime=0)
    if len(fitted) > USER_DATA_BYTES:
        raise SlipwayError(
            f"The user-data of {group.spec.name} has {len(fitted)} bytes even when compressed, and EC2 takes "
            f"{USER_DATA_BYTES}. Shorten its additionalUserData."
        )
    return fitted


def user_data_in(template: Json) -> bytes:
    stored = b64decode(template.get("UserData", ""))
    return gzip.decompress(stored) if stored.startswith(b"\x1f\x8b") else stored


def latest_version(aws: Aws, name: str) -> Json | None:
    try:
        found = aws.call("ec2", "describe_launch_template_versions", LaunchTemplateName=name, Versions=[LATEST])
    except AwsError as error:
        if error.code.startswith("InvalidLaunchTemplateName.NotFound"):
            return None
        raise
    return dict(found["LaunchTemplateVersions"][0])


def differences(have: Json, want: Json) -> list[str]:
    """Return the keys in which a template's data differs from what would be sent. Its user-data is left out."""
    changed = [key for key, value in want.items() if not _holds(have.get(key), value)]
    return sorted([*changed, *(key for key in OPTIONAL if key not in want and have.get(key) not in UNSET)])


def _holds(have: Any, want: Any) -> bool:
    if isinstance(want, dict):
        return isinstance(have, dict) and not differences(have, want)
    if isinstance(want, list):
        # Terraform sends sets, in no order.
        is_alike = isinstance(have, list) and len(have) == len(want)
        return is_alike and all(any(_holds(found, item) for found in have) for item in want)
    return bool(have == want)
