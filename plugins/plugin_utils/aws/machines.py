"""Launch templates and Auto Scaling groups."""

from __future__ import annotations

import gzip
import json
from base64 import b64encode
from hashlib import sha256
from typing import Any

from ...module_utils import tags
from ...module_utils.aws.batches import filters
from ...module_utils.aws.session import Aws, AwsError, Json
from ...module_utils.aws.tags import tag_dict
from ...module_utils.changes import Change, differing
from ...module_utils.errors import SlipwayError
from ..manifest.spec import Role
from ..model import references
from ..model.aws.machines import AUTOSCALER_TAG, MachineGroup
from .run import Run

USER_DATA_BYTES = 16384
LATEST = "$Latest"
# Auto Scaling tries a launch before it accepts a group, and what was just made takes a while to reach it.
NOT_YET_USABLE = ("Invalid IAM Instance Profile", "launch template does not exist", "InvalidLaunchTemplate")


def describe_groups(aws: Aws, cluster: str) -> dict[str, Json]:
    selection = filters({f"tag:{tags.CLUSTER}": cluster})
    found = aws.pages("autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", Filters=selection)
    return {group["AutoScalingGroupName"]: group for group in found if "Status" not in group}


def ensure_template(run: Run, group: MachineGroup, user_data: bytes) -> None:
    data = run.values.resolve(group.template)
    # AWS fills a template in, so a version is known by the digest of what was sent.
    digest = "slipway:" + sha256(json.dumps(data, sort_keys=True).encode() + user_data).hexdigest()
    if user_data:
        data["UserData"] = b64encode(_fitted(group, user_data)).decode()
    version = {"LaunchTemplateName": group.name, "VersionDescription": digest, "LaunchTemplateData": data}
    latest = _latest_version(run.aws, group.name)
    if latest is None:
        if run.creates("launch_template", group.name, machine_type=group.spec.machine_type, image=group.spec.image):
            run.create_tagged("create_launch_template", "launch-template", group.tags, **version)
    elif latest.get("VersionDescription") != digest:
        have = latest["LaunchTemplateData"]
        after = {key: value for key, value in data.items() if not _holds(have.get(key), value)}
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


def _latest_version(aws: Aws, name: str) -> Json | None:
    try:
        found = aws.call("ec2", "describe_launch_template_versions", LaunchTemplateName=name, Versions=[LATEST])
    except AwsError as error:
        if error.code.startswith("InvalidLaunchTemplateName.NotFound"):
            return None
        raise
    return dict(found["LaunchTemplateVersions"][0])


def _holds(have: Any, want: Any) -> bool:
    if isinstance(want, dict):
        return isinstance(have, dict) and all(_holds(have.get(key), value) for key, value in want.items())
    if isinstance(want, list):
        return isinstance(have, list) and len(have) == len(want) and all(map(_holds, have, want))
    return bool(have == want)


def ensure_group(
    run: Run, group: MachineGroup, live: Json | None, classic: list[str], target_groups: list[str]
) -> None:
    spec, name = group.spec, group.name
    settings: Json = {
        "MinSize": spec.min_size,
        "MaxSize": spec.max_size,
        "LaunchTemplate": {"LaunchTemplateName": name, "Version": LATEST},
    }
    if spec.role == Role.CONTROL_PLANE:
        # The interface decides the subnet, and AWS refuses a group that names one as well.
        settings["AvailabilityZones"] = [spec.subnets[0].zone]
    else:
        subnets = run.values.resolve([references.subnet_id(subnet.name) for subnet in spec.subnets])
        settings["VPCZoneIdentifier"] = ",".join(sorted(set(subnets)))

    def write(operation: str, **parameters: Any) -> None:
        run.aws.eventually(NOT_YET_USABLE, "autoscaling", operation, AutoScalingGroupName=name, **parameters)

    if live is None:
        if run.creates("autoscaling_group", name, min_size=spec.min_size, max_size=spec.max_size):
            balancers = {"LoadBalancerNames": classic or None, "TargetGroupARNs": target_groups or None}
            write("create_auto_scaling_group", Tags=_tag_list(name, group.tags), **settings, **balancers)
        return
    have = {
        **live,
        "LaunchTemplate": {key: live.get("LaunchTemplate", {}).get(key) for key in settings["LaunchTemplate"]},
        "VPCZoneIdentifier": ",".join(sorted(live.get("VPCZoneIdentifier", "").split(","))),
    }
    # The desired size is the autoscaler's; AWS moves it only if it falls outside the new bounds.
    if run.updates("autoscaling_group", name, have, settings):
        write("update_auto_scaling_group", **settings)
    for key, operation, wanted in (
        ("LoadBalancerNames", "attach_load_balancers", classic),
        ("TargetGroupARNs", "attach_load_balancer_target_groups", target_groups),
    ):
        attached = sorted(live.get(key, []))
        if run.updates("autoscaling_group", name, {key: attached}, {key: sorted({*attached, *wanted})}):
            write(operation, **{key: sorted(set(wanted) - set(attached))})
    _retag(run, group, tag_dict(live.get("Tags")))


def _retag(run: Run, group: MachineGroup, have: dict[str, str]) -> None:
    lacking = differing(have, group.tags)
    stale = {key: value for key, value in have.items() if key.startswith(AUTOSCALER_TAG) and key not in group.tags}
    stale = {key: value for key, value in stale.items() if "/label/" in key or "/taint/" in key}
    before = {**stale, **{key: have[key] for key in lacking if key in have}}
    if not run.updates("autoscaling_group", group.name, {"tags": before}, {"tags": lacking}):
        return
    if lacking:
        run.aws.call("autoscaling", "create_or_update_tags", Tags=_tag_list(group.name, lacking))
    if stale:
        run.aws.call("autoscaling", "delete_tags", Tags=_tag_list(group.name, stale))


def _tag_list(group: str, values: dict[str, str]) -> list[Json]:
    common = {"ResourceId": group, "ResourceType": "auto-scaling-group", "PropagateAtLaunch": True}
    return [{**common, "Key": key, "Value": value} for key, value in sorted(values.items())]
