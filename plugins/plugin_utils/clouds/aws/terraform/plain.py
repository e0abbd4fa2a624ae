"""Translates requests to AWS's API into the provider's arguments."""

import re
from typing import Any

from ....provider.terraform.hcl import Block, Expression
from ....provider.terraform.module import Module
from ..model.plain import Resource

# Where the provider's name for a kind or a parameter is not the API's in lower case.
_TYPES = {"egress_only_gateway": "egress_only_internet_gateway", "elastic_ip": "eip", "volume": "ebs_volume"}
_RENAMED = {
    "Groups": "security_groups",
    "MemoryMiB": "memory_mib",
    "NewInstancesProtectedFromScaleIn": "protect_from_scale_in",
    "Overrides": "override",
    "VCpuCount": "vcpu_count",
    "VPCZoneIdentifier": "vpc_zone_identifier",
}


def add_resource(module: Module, resource: Resource, **more: Any) -> Expression:
    """Add the resource, and let its id's reference stand for it. `more` adds arguments or replaces them."""
    kind = f"aws_{_TYPES.get(resource.kind, resource.kind)}"
    return module.identified(
        kind, resource.name, resource.id, tags=resource.tags, **translated(resource.request) | more
    )


def translated(request: dict[str, Any]) -> Block:
    return Block({_name_of(key): _value_of(value) for key, value in request.items()})


def _name_of(key: str) -> str:
    return _RENAMED.get(key) or re.sub(r"(?<!^)(?=[A-Z])", "_", key).lower()


def _value_of(value: Any) -> Any:
    if isinstance(value, dict):
        return translated(value)
    if isinstance(value, (list, tuple)):
        return list(map(translated, value)) if value and isinstance(value[0], dict) else set(value)
    return None if value == "" else value
