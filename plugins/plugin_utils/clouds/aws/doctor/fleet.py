"""The cluster's groups, templates and instances, found by kOps' tags."""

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
RUNNING = ("pending", "running")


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
    # In the shape of a launch template's.
    data: Json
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
        listed = self._read.pages(
            "autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", Filters=selection, MaxRecords=100
        )
        tagged = ((group, tag_dict(group["Tags"])) for group in listed if "Status" not in group and group["MaxSize"])
        return [
            LiveGroup(live_tags.get(tags.GROUP, ""), role, group)
            for group, live_tags in tagged
            if (role := _role(live_tags))
        ]

    @property
    def account(self) -> str:
        # An ARN's fifth field is the account.
        return str(self.groups[0].description["AutoScalingGroupARN"].split(":")[4])

    @cached_property
    def instances(self) -> list[Json]:
        """Those that run, and those that have stopped."""
        states = [*RUNNING, "stopping", "stopped"]
        selection = filters({f"tag:{tags.CLUSTER}": self._cluster, "instance-state-name": states})
        reservations = self._read.pages("ec2", "describe_instances", "Reservations", Filters=selection)
        return [instance for reservation in reservations for instance in reservation["Instances"]]

    @cached_property
    def running(self) -> list[Interface]:
        machines = []
        for instance in self.instances:
            live_tags = tag_dict(instance.get("Tags"))
            attached = instance.get("NetworkInterfaces", [])
            first = next((nic for nic in attached if nic["Attachment"]["DeviceIndex"] == 0), None)
            if first and instance["State"]["Name"] in RUNNING and (role := _role(live_tags)):
                profile = instance.get("IamInstanceProfile", {}).get("Arn", "").rpartition("/")[2]
                group = live_tags.get(tags.GROUP, "")
                machines.append(interface_of(first, instance["InstanceId"], role, group, profile))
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
                return str(self.instances[0]["VpcId"])
            except (UnseenError, IndexError):
                listed = self._read.ec2("subnet", {"subnet-id": subnets[:1]})
                return str(listed[0]["VpcId"]) if listed else ""
        return str(self.instances[0]["VpcId"]) if self.instances else ""

    def machines(self, network: LiveNetwork, role: str) -> tuple[Interface, ...]:
        """Return the role's running machines and, but for the control plane, those that would start next."""
        groups = [group for group in self.groups if group.role == role != Role.CONTROL_PLANE]
        pools = [pool for group in groups for pool in self._pools(network, group)]
        return (*pools, *(machine for machine in self.running if machine.role == role))

    def _pools(self, network: LiveNetwork, group: LiveGroup) -> list[Interface]:
        template = self.template(group.description)
        pools = []
        subnets = {subnet["SubnetId"]: subnet for subnet in network.listed("subnet")}
        if template is None:
            return []
        name = group.name
        groups = template.security_groups
        given = template.public_address
        for subnet in filter(subnets.get, group.subnets):
            ranges = network.subnet(subnet).ranges
            addresses = tuple(cidr for cidr in ranges if cidr.version == 4 or template.has_ipv6) or ranges
            exposed = subnets[subnet].get("MapPublicIpOnLaunch") if given is None else given
            public = unlisted(f"the public address of a machine of {name}") if exposed else None
            pools.append(Interface(name, group.role, subnet, addresses, groups, public, name, template.profile, True))
        return pools

    def template(self, holder: Json) -> Template | None:
        """Return a group's template, or the one that an instance started from. Return None if it is gone."""
        if name := holder.get("LaunchConfigurationName"):
            return self._configuration(name)
        mixed = holder.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("LaunchTemplateSpecification")
        chosen = holder.get("LaunchTemplate") or mixed or {}
        version = chosen.get("Version", "$Default")
        template_id = chosen.get("LaunchTemplateId")
        versions = [live for live in self.current_versions() if live["LaunchTemplateId"] == template_id]
        fitting = {
            "$Latest": sorted(versions, key=lambda live: -live["VersionNumber"]),
            "$Default": [live for live in versions if live["DefaultVersion"]],
        }.get(version, [live for live in versions if str(live["VersionNumber"]) == version])
        if not fitting and versions:
            fitting = self._versions(LaunchTemplateId=template_id, Versions=[version])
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
        answer = self._read.call("autoscaling", "describe_launch_configurations", LaunchConfigurationNames=[name])
        for live in answer["LaunchConfigurations"]:
            profile = live.get("IamInstanceProfile", "").rpartition("/")[2]
            groups = tuple(sorted(live["SecurityGroups"]))
            public = live.get("AssociatePublicIpAddress")
            return Template(name, name, live.get("UserData", ""), profile, groups, public, has_ipv6=False, data=live)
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
        data,
        data.get("MetadataOptions", {}).get("HttpEndpoint") != "disabled",
    )
