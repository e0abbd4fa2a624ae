"""Whether the controller can ask Nova about a worker, and would accept the answer."""

from __future__ import annotations

import json

from .....module_utils.common import tags
from .....module_utils.common.store import layout
from ....core.verdicts import Hop, failed, passed, unknown
from ....prover.world import UnseenError
from ....provider.doctor.boot_config import BootConfigs
from ..apply.credential import log_in
from ..connection import Api, Json, OpenStackError
from ..model.names import GROUP_KEY

NEW_CREDENTIAL = "Run site.yml, which makes a new one."


def credential_hop(api: Api, boots: BootConfigs) -> Hop:
    """Only its maker can look a credential up, but anyone who has it can try it."""
    path = layout.CLOUD_CREDENTIAL
    try:
        stored = json.loads(boots.stored(path) or b"")
        credential = str(stored["id"])
        accepted = log_in(api, stored) is not None
    except (UnseenError, OpenStackError) as error:
        return unknown("identity", path, str(error))
    except (ValueError, LookupError, TypeError):
        return failed(
            "identity", path, "The store has no whole application credential for the members.", NEW_CREDENTIAL
        )
    if accepted:
        return passed("identity", credential, "Keystone accepts the members' application credential.")
    reason = "Keystone refuses the members' application credential, so the controller can let no worker in."
    return failed("identity", credential, reason, NEW_CREDENTIAL)


def metadata_hop(server: Json, boots: BootConfigs, cluster: str) -> Hop | None:
    """Return what is wrong with a worker, if anything is."""
    group = server["metadata"].get(GROUP_KEY, "")
    replace = "Put its metadata back, or replace the server."
    if server["metadata"].get(tags.CLUSTER) != cluster:
        reason = f"{server['name']} lacks the metadata {tags.CLUSTER}={cluster}. The controller answers 403."
        return failed("identity", server["id"], reason, replace)
    try:
        known = boots.record(group).get("role") == "node"
    except UnseenError as error:
        return unknown("identity", server["id"], str(error))
    reason = f"{server['name']} is in the group {group!r}, which the store does not know. The controller answers 403."
    return None if known else failed("identity", server["id"], reason, f"Run site.yml. Or: {replace}")
