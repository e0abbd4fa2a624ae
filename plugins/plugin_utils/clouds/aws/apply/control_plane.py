"""What a control-plane member keeps when its instance goes: its interface, its address and its etcd volumes."""

from __future__ import annotations

from .....module_utils.aws.session import Json
from ....core import references
from ....provider.context import unchangeable
from ..live.ec2 import ipv6_address_of
from ..model.machines import EtcdVolume, MemberInterface, disk_settings
from .context import AwsContext
from .network import ensure_elastic_ip


def ensure_interface(run: AwsContext, resource: MemberInterface) -> None:
    member = resource.group
    groups = sorted(run.values.resolve(resource.security_groups))
    subnet = references.subnet_id(member.subnets[0].name)
    interface = run.find("network_interface", resource.name, resource.tags)
    if interface is None:
        if run.creates("network_interface", resource.name, subnet=member.subnets[0].name):
            settings: Json = {"SubnetId": subnet, "Groups": groups, "Description": resource.name}
            settings["Ipv6AddressCount"] = 1 if member.has_ipv6 else None
            made = run.create_tagged("create_network_interface", "network-interface", resource.tags, **settings)
            interface = made["NetworkInterface"]
    elif interface["SubnetId"] != run.values.resolve(subnet):
        raise unchangeable(f"The subnet of member {member.name}", interface["SubnetId"], member.subnets[0].name)
    else:
        have = {"groups": sorted(group["GroupId"] for group in interface["Groups"])}
        if run.updates("network_interface", resource.name, have, {"groups": groups}):
            interface_id = interface["NetworkInterfaceId"]
            run.ec2("modify_network_interface_attribute", NetworkInterfaceId=interface_id, Groups=groups)
    if interface is not None:
        run.values[references.interface(member.name)] = interface["NetworkInterfaceId"]
        run.values[references.private_address(member.name)] = interface["PrivateIpAddress"]
        if member.has_ipv6:
            _ipv6_address(run, resource, interface)
    if member.public_address:
        _public_address(run, resource)


def _ipv6_address(run: AwsContext, resource: MemberInterface, interface: Json) -> None:
    address = ipv6_address_of(interface)
    if not address and run.updates("network_interface", resource.name, {"ipv6": False}, {"ipv6": True}):
        request = {"NetworkInterfaceId": interface["NetworkInterfaceId"], "Ipv6AddressCount": 1}
        address = run.ec2("assign_ipv6_addresses", **request)["AssignedIpv6Addresses"][0]
    if address:
        run.values[references.ipv6_address(resource.group.name)] = address


def _public_address(run: AwsContext, resource: MemberInterface) -> None:
    interface = run.values.resolve(references.interface(resource.group.name))
    address = ensure_elastic_ip(run, resource.name, resource.tags)
    if address:
        run.values[references.public_address(resource.group.name)] = address["PublicIp"]
    if address.get("NetworkInterfaceId") != interface and run.creates("address_association", resource.name):
        ids = {"AllocationId": address["AllocationId"], "NetworkInterfaceId": interface}
        run.ec2("associate_address", AllowReassociation=True, **ids)


def ensure_volume(run: AwsContext, resource: EtcdVolume) -> None:
    settings = {"Size": resource.disk.size, **disk_settings(resource.disk)}
    volume = run.find("volume", resource.name, resource.tags)
    if volume is None:
        if not run.creates("volume", resource.name, zone=resource.zone, **settings):
            return
        volume = run.create_tagged("create_volume", "volume", resource.tags, AvailabilityZone=resource.zone, **settings)
    elif volume["AvailabilityZone"] != resource.zone:
        raise unchangeable(f"The zone of volume {resource.name}", volume["AvailabilityZone"], resource.zone)
    elif volume["Size"] > resource.disk.size:
        raise unchangeable(f"The size of volume {resource.name}", volume["Size"], resource.disk.size)
    else:
        adjustable = {key: settings.get(key) for key in ("Size", "VolumeType", "Iops", "Throughput")}
        if run.updates("volume", resource.name, volume, adjustable):
            run.ec2("modify_volume", VolumeId=volume["VolumeId"], **adjustable)
    run.values[references.volume(resource.name)] = volume["VolumeId"]
