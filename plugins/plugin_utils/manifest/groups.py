"""InstanceGroups."""

from __future__ import annotations

import re

from .documents import Resource
from .host import read_host
from .network import DNS_NAME
from .section import Section
from .spec import Disk, Group, Network, Role, Subnet, SubnetType, Taint, UserDataPart

ROLES = {
    "Master": Role.CONTROL_PLANE,
    "ControlPlane": Role.CONTROL_PLANE,
    "control-plane": Role.CONTROL_PLANE,
    "APIServer": Role.API_SERVER,
    "Node": Role.NODE,
    "Bastion": Role.BASTION,
}
ROOT_DISK_GIB = {Role.CONTROL_PLANE: 64, Role.API_SERVER: 128, Role.NODE: 128, Role.BASTION: 32}
DEFAULT_IMAGE = "ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/{}/hvm/ebs-gp3/ami-id"
DISK_TYPES = ("gp2", "gp3", "io1", "io2", "standard", "st1", "sc1")

_GRAVITON = re.compile(r"a1\.|[a-z]+\d+g[a-z-]*\.")
_LABEL_NAME = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = rf"([a-z0-9.-]{{1,253}}/)?{_LABEL_NAME}"
_TAINT = re.compile(rf"(?P<key>{_LABEL_KEY})(=(?P<value>{_LABEL_NAME})?)?:(?P<effect>(Prefer)?NoSchedule|NoExecute)")


def read_groups(resources: list[Resource], network: Network, cluster: Section) -> tuple[Group, ...]:
    groups: dict[str, Group] = {}
    for resource in resources:
        if not re.fullmatch(DNS_NAME, resource.name) or len(resource.name) > 63:
            message = "A group's name is up to 63 lower-case letters, digits, dashes and dots. Rename it."
            resource.top.error("metadata.name", "value", message)
        if resource.name in groups:
            resource.top.error("metadata.name", "duplicate", "Another InstanceGroup has this name. Rename one.")
        groups[resource.name] = _group(resource.name, resource.spec, network, cluster)
    return tuple(groups.values())


def _group(name: str, spec: Section, network: Network, cluster: Section) -> Group:
    spec.required("role", "Choose ControlPlane, Node or Bastion.")
    role = spec.choice("role", ROLES, Role.NODE)
    if role == Role.API_SERVER:
        spec.error("role", "unsupported", "Slipway does not build API-server-only groups. Remove the group.")
    low, high = _sizes(spec, role)
    machine_type = spec.text("machineType", "t3.micro" if role == Role.BASTION else "t3.medium").split(",")[0].strip()
    architecture = "arm64" if _GRAVITON.match(machine_type) else "amd64"
    subnets = _subnets(spec, role, network)
    return Group(
        name=name,
        role=role,
        min_size=low,
        max_size=high,
        machine_type=machine_type,
        architecture=architecture,
        image=spec.text("image", DEFAULT_IMAGE.format(architecture)),
        subnets=subnets,
        public_address=any(subnet.public for subnet in subnets) and spec.get("associatePublicIp", True),
        root_disk=read_disk(
            spec, "rootVolume{}", ROOT_DISK_GIB[role], "rootVolumeEncryption", "rootVolumeEncryptionKey"
        ),
        additional_security_groups=spec.texts("additionalSecurityGroups"),
        cloud_labels=read_cloud_labels(spec),
        node_labels=_labels(spec),
        taints=_taints(spec),
        host=read_host(cluster, spec, role),
        user_data=tuple(_user_data(part) for part in spec.children("additionalUserData")),
        metadata_tokens=spec.choice("instanceMetadata.httpTokens", _same("required", "optional"), "required"),
        metadata_hop_limit=spec.get("instanceMetadata.httpPutResponseHopLimit", 1),
        detailed_monitoring=spec.get("detailedInstanceMonitoring", False),
        cpu_credits=spec.choice("cpuCredits", _same("standard", "unlimited"), ""),
    )


def read_disk(section: Section, pattern: str, default_size: int, encrypted: str, key: str) -> Disk:
    kind = section.choice(pattern.format("Type"), _same(*DISK_TYPES), "gp3")
    size = section.get(pattern.format("Size"), default_size)
    if size < 1:
        section.error(pattern.format("Size"), "value", f"A volume cannot have {size} GiB. Give it a size.")
    least_iops = {"gp3": 3000, "io1": 100, "io2": 100}.get(kind)
    return Disk(
        size=size,
        type=kind,
        iops=max(section.get(pattern.format("Iops"), 0), least_iops) if least_iops else None,
        throughput=max(section.get(pattern.format("Throughput"), 0), 125) if kind == "gp3" else None,
        encrypted=section.get(encrypted, True),
        kms_key=section.text(key),
    )


def read_cloud_labels(section: Section) -> dict[str, str]:
    labels = section.text_map("cloudLabels")
    for key, value in labels.items():
        if key.lower().startswith(("aws:", "kubernetes.io/cluster/")) or key == "KubernetesCluster":
            section.error("cloudLabels", "value", f"The tag {key} is reserved. Remove it.")
        elif not 0 < len(key) <= 128 or len(value) > 256:
            section.error("cloudLabels", "value", f"AWS takes tag keys to 128 and values to 256 characters: see {key}.")
    return labels


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _sizes(spec: Section, role: Role) -> tuple[int, int]:
    default = 1 if role in (Role.CONTROL_PLANE, Role.BASTION) else 2
    low, high = spec.get("minSize", default), spec.get("maxSize", default)
    if low < 0:
        spec.error("minSize", "value", f"{low} is below zero. Raise it.")
    elif low > high:
        spec.error("minSize", "value", f"{low} is more than maxSize ({high}). Lower minSize or raise maxSize.")
    elif role == Role.CONTROL_PLANE and high > 1:
        spec.error("maxSize", "value", "A control-plane group is one machine. For more members, add groups.")
    return low, high


def _subnets(spec: Section, role: Role, network: Network) -> tuple[Subnet, ...]:
    known = {subnet.name: subnet for subnet in network.subnets}
    names = spec.texts("subnets")
    for name in names:
        if name not in known:
            spec.error("subnets", "reference", f"The cluster has no subnet {name}. Choose from {', '.join(known)}.")
    chosen = [known[name] for name in names if name in known]
    if not names:
        usable = [subnet for subnet in network.subnets if subnet.type != SubnetType.UTILITY]
        chosen = [subnet for subnet in usable if subnet.type != SubnetType.DUAL_STACK] or usable
        if not chosen:
            spec.error("subnets", "missing", "The cluster has only Utility subnets. Name the ones for this group.")
    if role == Role.CONTROL_PLANE and len({subnet.zone for subnet in chosen}) > 1:
        spec.error("subnets", "value", "A control-plane member lives in the zone of its volumes. Name one subnet.")
    if len({subnet.public for subnet in chosen}) > 1:
        spec.error("subnets", "conflict", "A group's subnets must be all public or all private. Split the group.")
    return tuple(chosen[:1] if role == Role.CONTROL_PLANE else chosen)


def _labels(spec: Section) -> dict[str, str]:
    labels = spec.text_map("nodeLabels")
    for key, value in labels.items():
        if not re.fullmatch(_LABEL_KEY, key, re.ASCII) or not re.fullmatch(f"({_LABEL_NAME})?", value, re.ASCII):
            message = f"Kubernetes refuses the label {key}={value}. Use up to 63 letters, digits and inner . _ or -."
            spec.error("nodeLabels", "value", message)
    return labels


def _taints(spec: Section) -> tuple[Taint, ...]:
    taints = []
    for text in spec.texts("taints"):
        if found := _TAINT.fullmatch(text):
            taints.append(Taint(found["key"], found["value"] or "", found["effect"]))
        else:
            spec.error("taints", "value", f"{text!r} is not a taint. Write it like key=value:NoSchedule.")
    return tuple(taints)


def _user_data(part: Section) -> UserDataPart:
    part.required("type", "Give its MIME type, such as text/x-shellscript.")
    part.required("name", "Give it a file name.")
    return UserDataPart(
        part.matching("name", r"[\w .+@=-]+", "a plain file name"),
        part.matching("type", r"[\w.+-]+/[\w.+-]+", "a MIME type"),
        part.text("content"),
    )
