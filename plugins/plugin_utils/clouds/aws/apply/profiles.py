"""The instance profiles by which the controller knows each group's machines."""

from collections.abc import Mapping
from typing import Any

from .....module_utils.common.store import layout
from .....module_utils.common.store.base import Store, read_record
from ....core.waiting import each
from ....manifest.spec import Cluster, Group, Role
from ....model.names import profile_name


def profile_fields(cluster: Cluster, store: Store, existing: Mapping[str, list[str]]) -> dict[str, dict[str, Any]]:
    """Return that part of each group's record. `existing` has the roles of the profiles that the manifest names."""

    def of(group: Group) -> tuple[str, dict[str, Any]]:
        name = profile_name(cluster, group)
        stored = read_record(store, layout.group(group.name)) or {}
        fields = {"instance_profile": name, "iam_roles": existing.get(name, [name])}
        # Machines from an earlier template keep its profile, and must still join and renew their certificates.
        former = {**stored.get("former_profiles", {}), stored.get("instance_profile", name): stored.get("iam_roles")}
        former.pop(name, None)
        keeps_former = former and stored.get("role") == group.role
        return group.name, {**fields, "former_profiles": former} if keeps_former else fields

    return dict(each(of, (group for group in cluster.groups if group.role != Role.BASTION)))
