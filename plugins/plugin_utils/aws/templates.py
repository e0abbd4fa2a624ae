"""Launch templates."""

from __future__ import annotations

import gzip
import json
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import Any

from ...module_utils.aws.session import Aws, AwsError, Json
from ...module_utils.changes import Change
from ...module_utils.errors import SlipwayError
from ..model.aws.machines import BY_TERRAFORM, USER_DATA_BYTES, MachineGroup
from ..model.aws.scaling import LATEST
from .run import Run

DIGEST_PREFIX = "slipway:"


def ensure_template(run: Run, group: MachineGroup, user_data: bytes) -> None:
    data = run.values.resolve(group.template)
    # AWS fills a template in, so a version is known by the digest of what was sent.
    digest = DIGEST_PREFIX + sha256(json.dumps(data, sort_keys=True).encode() + user_data).hexdigest()
    if user_data:
        data["UserData"] = b64encode(_fitted(group, user_data)).decode()
    version = {"LaunchTemplateName": group.name, "VersionDescription": digest, "LaunchTemplateData": data}
    latest = latest_version(run.aws, group.name)
    if template := run.owned.templates.get(group.name):
        run.retag("launch_template", group.name, template, group.tags)
    if latest is None:
        if run.creates("launch_template", group.name, machine_type=group.spec.machine_type, image=group.spec.image):
            run.create_tagged("create_launch_template", "launch-template", group.tags, **version)
    elif latest.get("VersionDescription") != digest:
        have = latest["LaunchTemplateData"]
        after = {key: value for key, value in data.items() if not holds(have.get(key), value)}
        after.update({key: None for key in have if key not in data})
        if latest.get("VersionDescription") == BY_TERRAFORM:
            # Terraform compresses in its own way, and fills in settings of its own.
            after = {key: value for key, value in after.items() if value and key != "UserData"}
            after |= {"UserData": ""} if user_data_in(have) != user_data else {}
            if not after:
                return
        before = {key: have.get(key) for key in after}
        if "UserData" in after:
            # Users' own parts may hold anything.
            before["UserData"], after["UserData"] = "(as before)", "(new)"
        if run.makes(Change("update", "launch_template", group.name, before, after)):
            run.ec2("create_launch_template_version", **version)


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


def holds(have: Any, want: Any) -> bool:
    if isinstance(want, dict):
        return isinstance(have, dict) and all(holds(have.get(key), value) for key, value in want.items())
    if isinstance(want, list):
        # Terraform sends sets, in no order.
        is_alike = isinstance(have, list) and len(have) == len(want)
        return is_alike and all(any(holds(found, item) for found in have) for item in want)
    return bool(have == want)
