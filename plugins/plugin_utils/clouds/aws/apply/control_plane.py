"""What a control-plane node keeps when its instance goes: its interface, its address and its etcd volumes."""

from .....module_utils.aws.session import Json
from ....core import references
from ....provider.context import unchangeable
from ..live.ec2 import ipv6_address_of
from ..model.machines import ControlPlaneInterface, EtcdVolume
from .context import AwsContext


def ensure_interface(context: AwsContext, resource: ControlPlaneInterface) -> None:
    group = resource.group
    if interface := context.ensure(resource, subnet=group.subnets[0].name):
        context.values[references.private_address(group.name)] = interface["PrivateIpAddress"]
        _update_interface(context, resource, interface)
    if resource.public_address:
        address = context.ensure(resource.public_address)
        if address:
            context.values[references.public_address(group.name)] = address["PublicIp"]
        is_associated = address.get("NetworkInterfaceId") == context.values.resolve(resource.id)
        if not is_associated and context.creates("address_association", resource.name):
            ids = {"AllocationId": resource.public_address.id, "NetworkInterfaceId": resource.id}
            context.ec2("associate_address", AllowReassociation=True, **ids)


def _update_interface(context: AwsContext, resource: ControlPlaneInterface, interface: Json) -> None:
    group = resource.group
    request = context.values.resolve(resource.request)
    if interface["SubnetId"] != request["SubnetId"]:
        raise unchangeable(f"The subnet of the node {group.name}", interface["SubnetId"], group.subnets[0].name)
    have = {"groups": sorted(attached["GroupId"] for attached in interface["Groups"])}
    if context.updates(resource.kind, resource.name, have, {"groups": sorted(request["Groups"])}):
        context.ec2("modify_network_interface_attribute", NetworkInterfaceId=resource.id, Groups=request["Groups"])
    if not group.has_ipv6:
        return
    address = ipv6_address_of(interface)
    if not address and context.updates(resource.kind, resource.name, {"ipv6": False}, {"ipv6": True}):
        answer = context.ec2("assign_ipv6_addresses", NetworkInterfaceId=resource.id, Ipv6AddressCount=1)
        address = answer["AssignedIpv6Addresses"][0]
    if address:
        context.values[references.ipv6_address(group.name)] = address


def ensure_volume(context: AwsContext, resource: EtcdVolume) -> None:
    settings = dict(resource.request)
    zone = settings.pop("AvailabilityZone")
    volume = context.find(resource)
    if volume is None:
        context.create(resource, {"zone": zone, **settings})
    elif volume["AvailabilityZone"] != zone:
        raise unchangeable(f"The zone of volume {resource.name}", volume["AvailabilityZone"], zone)
    elif volume["Size"] > settings["Size"]:
        raise unchangeable(f"The size of volume {resource.name}", volume["Size"], settings["Size"])
    else:
        adjustable = {key: settings.get(key) for key in ("Size", "VolumeType", "Iops", "Throughput")}
        if context.updates("volume", resource.name, volume, adjustable):
            context.ec2("modify_volume", VolumeId=resource.id, **adjustable)
