"""The cluster's groups, templates and instances, found by kOps' tags."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from .....module_utils.aws.batches import filters
from .....module_utils.aws.session import AwsError, Json
from .....module_utils.aws.tags import tag_dict
from .....module_utils.common import tags
from ....manifest.spec import Role
from ....model.names import role_tags
from ....prover.addresses import unlisted
from ....prover.world import Interface, UnseenError
from ..live.network import LiveNetwork, interface_of
from ..live.reader import Reader

NAMED_VERSIONS = ["$Latest", "$Default"]


@dataclass(frozen=True)
class Template:
    """One version of a launch template, or a launch configuration."""

    id: str
    title: str
    user_data: str
    profile: str
    security_groups: tuple[str, ...]
    # None when the subnet decides.
    public_address: bool | None
    has_ipv6: bool
    has_metadata: bool = True


@dataclass(frozen=True)
class LiveGroup:
    name: str
    role: Role
    description: Json

    @property
    def subnets(self) -> list[str]:
        return [subnet for subnet in self.description.get("VPCZoneIdentifier", "").split(",") if subnet]


class Fleet:
    def __init__(self, read: Reader, cluster: str) -> None:
        self._read = read
        self._cluster = cluster

    @cached_property
    def groups(self) -> list[LiveGroup]:
        selection = filters({f"tag:{tags.CLUSTER}": self._cluster})
        found = self._read.pages(
            "autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", Filters=selection, MaxRecords=100
        )
        tagged = ((group, tag_dict(group["Tags"])) for group in found if "Status" not in group and group["MaxSize"])
        return [LiveGroup(own.get(tags.GROUP, ""), role, group) for group, own in tagged if (role := _role(own))]

    @cached_property
    def _instances(self) -> list[Json]:
        selection = filters({f"tag:{tags.CLUSTER}": self._cluster, "instance-state-name": ["pending", "running"]})
        found = self._read.pages("ec2", "describe_instances", "Reservations", Filters=selection, MaxResults=1000)
        return [instance for reservation in found for instance in reservation["Instances"]]

    @cached_property
    def running(self) -> list[Interface]:
        machines = []
        for instance in self._instances:
            own = tag_dict(instance.get("Tags"))
            attached = instance.get("NetworkInterfaces", [])
            first = next((one for one in attached if one["Attachment"]["DeviceIndex"] == 0), None)
            if first and (role := _role(own)):
                profile = instance.get("IamInstanceProfile", {}).get("Arn", "").rpartition("/")[2]
                machines.append(interface_of(first, instance["InstanceId"], role, own.get(tags.GROUP, ""), profile))
        return machines

    @cached_property
    def _by_name(self) -> dict[str, Interface]:
        return {name: m for m in self.running for name in (m.id, *(a.label for a in (*m.addresses, m.public) if a))}

    def machine(self, id_or_address: str) -> Interface | None:
        return self._by_name.get(id_or_address)

    def vpc(self) -> str:
        """Return an empty string when no machine runs, and none is about to."""
        if subnets := [subnet for group in self.groups for subnet in group.subnets]:
            try:
                return str(self._instances[0]["VpcId"])
            except (UnseenError, IndexError):
                found = self._read.ec2("describe_subnets", "Subnets", {"subnet-id": subnets[:1]})
                return str(found[0]["VpcId"]) if found else ""
        return str(self._instances[0]["VpcId"]) if self._instances else ""

    def machines(self, network: LiveNetwork, role: str) -> tuple[Interface, ...]:
        """Those that run, and those that a group would start next. The control plane is what runs of it."""
        groups = [group for group in self.groups if group.role == role != Role.CONTROL_PLANE]
        pools = [pool for group in groups for pool in self._pools(network, group)]
        return (*pools, *(machine for machine in self.running if machine.role == role))

    def _pools(self, network: LiveNetwork, group: LiveGroup) -> list[Interface]:
        template = self.template(group.description)
        pools = []
        subnets = {subnet["SubnetId"]: subnet for subnet in network.listed("describe_subnets", "Subnets")}
        if template is None:
            return []
        name = group.name
        groups = template.security_groups
        given = template.public_address
        for subnet in (one for one in group.subnets if one in subnets):
            ranges = network.subnet(subnet).ranges
            own = tuple(one for one in ranges if one.version == 4 or template.has_ipv6) or ranges
            exposed = subnets[subnet].get("MapPublicIpOnLaunch") if given is None else given
            public = unlisted(f"the public address of a machine of {name}") if exposed else None
            pools.append(Interface(name, group.role, subnet, own, groups, public, name, template.profile, True))
        return pools

    def template(self, holder: Json) -> Template | None:
        """That of a group, or the one that a group's instance started from. None when it is gone."""
        if name := holder.get("LaunchConfigurationName"):
            return self._configuration(name)
        mixed = holder.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("LaunchTemplateSpecification")
        chosen = holder.get("LaunchTemplate") or mixed or {}
        version = chosen.get("Version", "$Default")
        own = [one for one in self.current_versions() if one["LaunchTemplateId"] == chosen.get("LaunchTemplateId")]
        fitting = {
            "$Latest": sorted(own, key=lambda one: -one["VersionNumber"]),
            "$Default": [one for one in own if one["DefaultVersion"]],
        }.get(version, [one for one in own if str(one["VersionNumber"]) == version])
        if not fitting and own:
            fitting = self._versions(LaunchTemplateId=chosen["LaunchTemplateId"], Versions=[version])
        return _template(fitting[0]) if fitting else None

    def current_versions(self) -> list[Json]:
        return self._versions(Versions=NAMED_VERSIONS, MaxResults=200)

    def _versions(self, **selection: object) -> list[Json]:
        try:
            return self._read.pages("ec2", "describe_launch_template_versions", "LaunchTemplateVersions", **selection)
        except AwsError as error:
            if "NotFound" not in error.code:
                raise
            return []

    def _configuration(self, name: str) -> Template | None:
        selection = {"LaunchConfigurationNames": [name]}
        for one in self._read.pages(
            "autoscaling", "describe_launch_configurations", "LaunchConfigurations", **selection
        ):
            profile = one.get("IamInstanceProfile", "").rpartition("/")[2]
            groups = tuple(sorted(one["SecurityGroups"]))
            return Template(
                name, name, one.get("UserData", ""), profile, groups, one.get("AssociatePublicIpAddress"), False
            )
        return None


def _role(own_tags: dict[str, str]) -> Role | None:
    return next((role for role in Role if role_tags(role).keys() & own_tags.keys()), None)


def _template(version: Json) -> Template:
    data = version["LaunchTemplateData"]
    interface: Json = next(iter(data.get("NetworkInterfaces", [])), {})
    profile = data.get("IamInstanceProfile", {})
    return Template(
        version["LaunchTemplateId"],
        f"{version['LaunchTemplateName']}, version {version['VersionNumber']}",
        data.get("UserData", ""),
        profile.get("Name") or profile.get("Arn", "").rpartition("/")[2],
        tuple(sorted(interface.get("Groups") or data.get("SecurityGroupIds", []))),
        interface.get("AssociatePublicIpAddress"),
        bool(interface.get("Ipv6AddressCount")),
        data.get("MetadataOptions", {}).get("HttpEndpoint") != "disabled",
    )
