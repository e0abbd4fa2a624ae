"""Replacing instances: how each differs from its group's template, and Auto Scaling's part in it."""

from __future__ import annotations

import email
from functools import cached_property

from ...module_utils import tags
from ...module_utils.aws.batches import filters
from ...module_utils.aws.session import Aws, AwsError, Json
from ...module_utils.aws.tags import tag_dict
from ...module_utils.changes import differing
from ..clouds import Machine
from ..cluster.user_data import OWN_PART
from ..model.aws.machines import AUTOSCALER_TAG, MachineGroup
from ..model.plan import Plan
from ..model.references import Values
from ..rolling.replacer import Drift, UserData
from .groups import describe_groups
from .readiness import TEMPLATE_TAGS
from .registration import Registration
from .templates import DIGEST_PREFIX, holds, latest_version, user_data_in

DETACHED_TAG = "kops.k8s.io/detached-from-asg"
_WORDING = {
    "BlockDeviceMappings": "disks",
    "IamInstanceProfile": "instance profile",
    "ImageId": "image",
    "InstanceMarketOptions": "spot settings",
    "InstanceType": "machine type",
    "KeyName": "SSH key",
    "MetadataOptions": "metadata settings",
    "NetworkInterfaces": "security groups or addresses",
}


class AwsReplacer:
    has_scaling_groups = True

    def __init__(self, aws: Aws, plan: Plan) -> None:
        self._aws, self._plan = aws, plan
        self._groups = {group.spec.name: group for group in plan.aws.groups}
        self._versions: dict[tuple[str, ...], Json | None] = {}

    def drift(self, machines: list[Machine], values: Values, user_data: UserData) -> dict[str, Drift]:
        selection = filters({f"tag:{tags.CLUSTER}": self._plan.cluster.name})
        instances = {
            instance["InstanceId"]: instance
            for reservation in self._aws.pages("ec2", "describe_instances", "Reservations", Filters=selection)
            for instance in reservation["Instances"]
        }
        scripts = {name: user_data(group.spec) for name, group in self._groups.items()}
        return {
            machine.id: self._drift(instances[machine.id], self._groups[name], values, scripts[name])
            for machine in machines
            for name in [machine.group.name]
        }

    def _drift(self, instance: Json, group: MachineGroup, values: Values, user_data: bytes) -> Drift:
        found = tag_dict(instance.get("Tags"))
        version = self._version(*(found.get(key, "") for key in TEMPLATE_TAGS))
        if version is None or not version.get("VersionDescription", "").startswith(DIGEST_PREFIX):
            return Drift(("it comes from no launch template of Slipway's",), has_current_user_data=False)
        have, want = dict(version["LaunchTemplateData"]), values.resolve(group.template)
        booted = user_data_in(have)
        reasons = [
            _difference(key, have.get(key), want.get(key))
            for key in sorted({*have, *want} - {"TagSpecifications", "UserData"})
            if not holds(have.get(key), want.get(key))
        ]
        if _additional_parts(booted) != _additional_parts(user_data):
            reasons.append("its additionalUserData differs")
        reasons += _placement_reasons(instance, group, values) + _node_reasons(found, group.tags)
        return Drift(tuple(dict.fromkeys(reasons)), booted == user_data, bool(differing(found, group.tags)))

    def _version(self, template: str, number: str) -> Json | None:
        if template and (template, number) not in self._versions:
            try:
                asked = {"LaunchTemplateId": template, "Versions": [number]}
                found = self._aws.call("ec2", "describe_launch_template_versions", **asked)["LaunchTemplateVersions"]
            except AwsError as error:
                if not error.code.startswith("InvalidLaunchTemplate"):
                    raise
                found = []
            self._versions[template, number] = next(iter(found), None)
        return self._versions.get((template, number))

    def retag(self, machine: Machine) -> None:
        listed = [{"Key": key, "Value": value} for key, value in self._groups[machine.group.name].tags.items()]
        self._aws.call("ec2", "create_tags", Resources=[machine.id], Tags=listed)

    def discard_spares(self) -> list[str]:
        stale = []
        for group in (group for group in self._groups.values() if group.spec.warm_pool):
            newest = str((latest_version(self._aws, group.name) or {}).get("VersionNumber"))
            pool = self._aws.pages("autoscaling", "describe_warm_pool", "Instances", AutoScalingGroupName=group.name)
            stale += [
                one["InstanceId"]
                for one in pool
                if one.get("LaunchTemplate", {}).get("Version") != newest and "Terminat" not in one["LifecycleState"]
            ]
        if stale:
            self._aws.call("ec2", "terminate_instances", InstanceIds=stale)
        return stale

    def detached(self, machines: list[Machine]) -> set[str]:
        """Auto Scaling may not list an instance that it has only just started, so the tag must be there too."""
        selection = filters({f"tag:{tags.CLUSTER}": self._plan.cluster.name, "tag-key": DETACHED_TAG})
        reservations = self._aws.pages("ec2", "describe_instances", "Reservations", Filters=selection)
        tagged = {instance["InstanceId"] for reservation in reservations for instance in reservation["Instances"]}
        return {machine.id for machine in machines if machine.id in tagged} - self._attached()

    def _attached(self) -> set[str]:
        live = describe_groups(self._aws, self._plan.cluster.name).values()
        members = (one for group in live for one in group["Instances"])
        return {one["InstanceId"] for one in members if not one["LifecycleState"].startswith("Detach")}

    def detach(self, machine: Machine) -> None:
        name = self._groups[machine.group.name].name
        self._aws.call("ec2", "create_tags", Resources=[machine.id], Tags=[{"Key": DETACHED_TAG, "Value": name}])
        if machine.id in self._attached():
            asked = {"AutoScalingGroupName": name, "InstanceIds": [machine.id], "ShouldDecrementDesiredCapacity": False}
            self._aws.eventually("ScalingActivityInProgress", "autoscaling", "detach_instances", **asked)

    @cached_property
    def _registration(self) -> Registration:
        return Registration(self._aws, self._plan)

    def withdraw(self, machine: Machine) -> list[str]:
        return self._registration.withdraw(machine)

    def restore(self, machine: Machine) -> list[str]:
        return self._registration.restore(machine)

    def terminate(self, machine: Machine) -> None:
        """Told itself, Auto Scaling runs the group's termination hooks and starts the successor at once."""
        if machine.id not in self._attached():
            self._aws.call("ec2", "terminate_instances", InstanceIds=[machine.id])
            return
        asked = {"InstanceId": machine.id, "ShouldDecrementDesiredCapacity": False}
        self._aws.eventually(
            "ScalingActivityInProgress", "autoscaling", "terminate_instance_in_auto_scaling_group", **asked
        )


def _difference(key: str, have: object, want: object) -> str:
    if isinstance(have, str) and isinstance(want, str):
        return f"its {_WORDING.get(key, key)} is {have}, not {want}"
    return f"it differs in its {_WORDING.get(key, key)}"


def _additional_parts(user_data: bytes) -> list[tuple[str | None, str, object]]:
    parts = [part for part in email.message_from_bytes(user_data).walk() if part.get_filename() not in (None, OWN_PART)]
    return [(part.get_filename(), part.get_content_type(), part.get_payload()) for part in parts]


def _placement_reasons(instance: Json, group: MachineGroup, values: Values) -> list[str]:
    """What the group decides, not its template."""
    reasons, mix = [], group.spec.scaling.mix
    subnets = values.resolve(group.settings.get("VPCZoneIdentifier", []))
    if subnets and instance.get("SubnetId") not in subnets:
        reasons.append("its subnet is no longer one of its group's")
    if mix and not mix.requirements and instance["InstanceType"] not in group.spec.machine_types:
        reasons.append(f"its machine type {instance['InstanceType']} is no longer one of its group's")
    return reasons


def _node_reasons(have: dict[str, str], want: dict[str, str]) -> list[str]:
    """A Node takes its taints when it registers, and the controller only ever adds labels."""
    taints = [{k: v for k, v in found.items() if k.startswith(f"{AUTOSCALER_TAG}/taint/")} for found in (have, want)]
    dropped = [key for key in have.keys() - want.keys() if key.startswith(f"{AUTOSCALER_TAG}/label/")]
    return ["its taints differ"] * (taints[0] != taints[1]) + ["it has a label that its group has dropped"] * bool(
        dropped
    )
