"""AWS's keys in the contract between operator and node."""

from typing import TypedDict


class ControllerKeys(TypedDict):
    """In the node config's `controller` section."""

    partition: str
    account: str
    route_tables: list[str]
    target_groups: list[str]
    # Of the control-plane nodes.
    member_addresses: list[str]
    balancing_endpoint: str


class ControllerConfigKeys(ControllerKeys):
    """In the controller's config.json."""

    endpoints: dict[str, str]


class GroupKeys(TypedDict, total=False):
    """In a group's record."""

    instance_profile: str
    iam_roles: list[str]
    # The roles in each profile that the group has had before; its older machines still have them.
    former_profiles: dict[str, list[str]]
