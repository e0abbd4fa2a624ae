"""OpenStack's keys in the contract between operator and node."""

from typing import Any, TypedDict


class ControllerKeys(TypedDict):
    """In the node config's `controller` section."""

    project_id: str
    network_id: str
    # Empty if pods need no routes.
    router_id: str
    require_proof: bool


class ControllerConfigKeys(ControllerKeys):
    """In the controller's config.json."""

    cloud: str


class CloudConfig(TypedDict):
    # The kind and name of the workload that reads cloud.conf.
    reader: dict[str, str]
    sections: dict[str, dict[str, Any]]


class AddOnKeys(TypedDict, total=False):
    """In an add-on's entry."""

    cloud_config: CloudConfig
