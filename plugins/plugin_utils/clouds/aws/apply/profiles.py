"""The instance profiles by which the controller knows each group's machines."""

from collections.abc import Mapping
from typing import Any

from .....module_utils.common.contract.node_config import with_cloud_keys
from .....module_utils.common.contract.records import GroupRecord
from .....module_utils.common.store import layout
from .....module_utils.common.store.base import Store, read_record, record_text
from ....core.waiting import each
from ....manifest.spec import Cluster
from ....model.names import profile_name
from ....provider.store_checks import known_to_hold


def with_profiles(
    records: dict[str, GroupRecord], cluster: Cluster, store: Store, existing: Mapping[str, list[str]]
) -> dict[str, GroupRecord]:
    """Add that part to each group's record. `existing` has the roles of the profiles that the manifest names."""
    profiles = {group.name: profile_name(cluster, group) for group in cluster.groups if group.name in records}
    records = {group: with_profile(records[group], name, existing) for group, name in profiles.items()}
    # A record that is stored just so has no former profile.
    unchanged = known_to_hold(store, {layout.group(group): record_text(record) for group, record in records.items()})
    others = [group for group in records if layout.group(group) not in unchanged]
    for group, stored in zip(others, each(lambda group: read_record(store, layout.group(group)), others), strict=True):
        if stored and stored.get("role") == records[group]["role"] and (former := _former(stored, profiles[group])):
            records[group] = with_cloud_keys(records[group], {"former_profiles": former})
    return records


def with_profile(record: GroupRecord, profile: str, existing: Mapping[str, list[str]]) -> GroupRecord:
    return with_cloud_keys(record, {"instance_profile": profile, "iam_roles": existing.get(profile, [profile])})


def _former(stored: dict[str, Any], profile: str) -> dict[str, list[str]]:
    """Machines from an earlier template keep its profile, and must still join and renew their certificates."""
    former = {**stored.get("former_profiles", {}), stored.get("instance_profile", profile): stored.get("iam_roles")}
    former.pop(profile, None)
    return former
