"""Launch templates and Auto Scaling groups, and what a member keeps when its instance goes."""

from __future__ import annotations

import re
from typing import Any

from ....core import references
from ....core.references import reference
from ....manifest.spec import Group, Role
from ....model import names
from ....model.plan import Plan
from ....provider.terraform.hcl import Block, Expression
from ....provider.terraform.module import OUTPUT_PREFIXES, Module, ignoring
from ....provider.terraform.user_data import in_base64, user_data_of
from ....state.nodes import Nodes
from ..model import machines
from ..model.edge import attachments
from ..model.machines import EtcdVolume, MachineGroup, MemberInterface, disk_settings
from ..model.resources import aws_resources
from ..model.scaling import LATEST, new_hooks
from .edge import classic_name
from .identities import KEY_PAIR, profile
from .network import elastic_ip

# Where the provider's name is not the API's in lower case.
_RENAMED = {
    "Groups": "security_groups",
    "MemoryMiB": "memory_mib",
    "NewInstancesProtectedFromScaleIn": "protect_from_scale_in",
    "Overrides": "override",
    "VCpuCount": "vcpu_count",
    "VPCZoneIdentifier": "vpc_zone_identifier",
}
# No machine starts before it has a way out, and its rights.
_FIRST = ("aws_iam_role_policy", "aws_route", "aws_route_table_association", "aws_vpc_endpoint")


def add_machines(module: Module, plan: Plan, nodes: Nodes) -> None:
    zones = {member.name: _zone(member) for member in plan.cluster.control_plane}
    owners = {
        names.etcd_volume_name(plan.cluster, etcd.name, member.name): member.group
        for etcd in plan.cluster.etcd
        for member in etcd.members
    }
    for interface in aws_resources(plan).interfaces:
        _interface(module, interface)
    for volume in aws_resources(plan).volumes:
        _volume(module, volume, zones[owners[volume.name]])
    for role, word in OUTPUT_PREFIXES.items():
        if groups := [group for group in aws_resources(plan).groups if group.spec.role == role]:
            made = {_group(module, plan, group, _template(module, plan, nodes, group)).dot("id") for group in groups}
            module.output(f"{word}_autoscaling_group_ids", made)
            used = {one for group in groups for one in machines.security_groups_of(plan.cluster, group.spec)}
            module.output(f"{word}_security_group_ids", used)


def _zone(member: Group) -> str:
    subnet = member.subnets[0]
    return subnet.zone or reference("zone_of", subnet.name)


def _translated(request: dict[str, Any]) -> Block:
    """Turn parameters of AWS's API into the provider's arguments."""

    def value_of(value: Any) -> Any:
        if isinstance(value, dict):
            return _translated(value)
        if isinstance(value, (list, tuple)):
            return list(map(_translated, value)) if value and isinstance(value[0], dict) else set(value)
        return None if value == "" else value

    def name_of(key: str) -> str:
        return _RENAMED.get(key) or re.sub(r"(?<!^)(?=[A-Z])", "_", key).lower()

    return Block({name_of(key): value_of(value) for key, value in request.items()})


def _interface(module: Module, resource: MemberInterface) -> None:
    member = resource.group
    own_id = references.interface(resource.group.name)
    interface = module.resource(
        "aws_network_interface",
        resource.name,
        own_id,
        description=resource.name,
        subnet_id=references.subnet_id(member.subnets[0].name),
        security_groups=set(resource.security_groups),
        ipv6_address_count=1 if member.has_ipv6 else None,
        tags=resource.tags,
        # The controller turns it off where pods are routed.
        lifecycle=ignoring("source_dest_check"),
    )
    module.expressions[own_id] = interface.dot("id")
    module.expressions[references.private_address(member.name)] = interface.dot("private_ip")
    module.expressions[references.ipv6_address(member.name)] = Expression(f"sort({interface.code}.ipv6_addresses)[0]")
    if member.public_address:
        address = elastic_ip(module, resource.name, resource.tags, own_id)
        module.expressions[references.public_address(member.name)] = address.dot("public_ip")


def _volume(module: Module, resource: EtcdVolume, zone: str) -> None:
    own_id = references.volume(resource.name)
    settings = _translated(disk_settings(resource.disk))
    module.expressions[own_id] = module.resource(
        "aws_ebs_volume",
        resource.name,
        own_id,
        availability_zone=zone,
        size=resource.disk.size,
        type=settings.pop("volume_type", None),
        tags=resource.tags,
        # Any of these would replace the volume, and lose the cluster's data.
        lifecycle=ignoring("availability_zone", "encrypted", "kms_key_id"),
        **settings,
    ).dot("id")


def _template(module: Module, plan: Plan, nodes: Nodes, group: MachineGroup) -> Expression:
    body = _translated({key: value for key, value in group.template.items() if key != "TagSpecifications"})
    body["iam_instance_profile"]["name"] = profile(body["iam_instance_profile"]["name"])
    if "key_name" in body:
        body["key_name"] = KEY_PAIR
    user_data = user_data_of(module, nodes, plan.cluster, group.spec, f"aws_launch_template_{group.name}")
    tagged = (one["ResourceType"] for one in group.template["TagSpecifications"])
    return module.resource(
        "aws_launch_template",
        group.name,
        reference("launch_template", group.name),
        name=group.name,
        description=machines.BY_TERRAFORM,
        user_data=user_data and in_base64(user_data, machines.USER_DATA_BYTES),
        tag_specifications=[Block(resource_type=kind, tags=group.tags) for kind in tagged],
        tags=group.tags,
        **body,
    )


def _group(module: Module, plan: Plan, group: MachineGroup, template: Expression) -> Expression:
    spec = group.spec
    scaling = group.spec.scaling
    body = _translated(group.settings)
    if scaling.mix:
        specification = body["mixed_instances_policy"]["launch_template"]["launch_template_specification"]
        specification["launch_template_name"] = template.dot("name")
    else:
        body["launch_template"] = Block(name=template.dot("name"), version=LATEST)
    if spec.role == Role.CONTROL_PLANE:
        body["availability_zones"] = [_zone(spec)]
    if pool := spec.warm_pool:
        body["warm_pool"] = Block(min_size=pool.min_size, max_group_prepared_capacity=pool.max_size)
    classic, target_groups = attachments(plan, spec.role)
    tags = [Block(key=key, value=value, propagate_at_launch=True) for key, value in sorted(group.tags.items())]
    made = module.resource(
        "aws_autoscaling_group",
        group.name,
        group.name,
        name=group.name,
        load_balancers={*map(classic_name, classic), *scaling.classic_balancers},
        target_group_arns={*target_groups, *scaling.target_groups},
        suspended_processes=set(scaling.suspended) or None,
        wait_for_capacity_timeout="0" if "Launch" in scaling.suspended else None,
        tag=[*tags, Block(key=machines.TERRAFORM_TAG, value="true", propagate_at_launch=False)],
        depends_on=module.addresses(*_FIRST) or None,
        **body,
    )
    for hook in map(_translated, new_hooks(spec)):
        name = hook.pop("lifecycle_hook_name")
        module.resource(
            "aws_autoscaling_lifecycle_hook",
            f"{name}-{spec.name}",
            f"{group.name}/{name}",
            name=name,
            autoscaling_group_name=made.dot("name"),
            **hook,
        )
    return made
