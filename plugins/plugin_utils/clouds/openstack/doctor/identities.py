"""Whether the controller can ask Nova about a worker, and would accept the answer."""

import json

from .....module_utils.common import tags
from .....module_utils.common.store import layout
from ....core.verdicts import Hop, failed, passed, unknown
from ....prover.world import UnseenError
from ....provider.doctor.boot_config import BootConfigs
from ..connection import Api, Json, OpenStackError
from ..keystone import log_in
from ..model.names import GROUP_KEY

NEW_CREDENTIAL = "Run site.yml, which makes a new one."


def credential_hop(api: Api, configs: BootConfigs) -> Hop:
    """Try to log in with the stored credential, which only the user who made it could look up."""
    path = layout.CLOUD_CREDENTIAL
    try:
        stored = json.loads(configs.stored(path) or b"")
        credential = str(stored["id"])
        accepted = log_in(api, stored) is not None
    except (UnseenError, OpenStackError) as error:
        return unknown("identity", path, str(error))
    except (ValueError, LookupError, TypeError):
        return failed("identity", path, "The store's application credential is missing or damaged.", NEW_CREDENTIAL)
    if accepted:
        return passed("identity", credential, "Keystone accepts the control plane's application credential.")
    reason = "Keystone refuses the control plane's application credential, so the controller can let no worker in."
    return failed("identity", credential, reason, NEW_CREDENTIAL)


def metadata_hop(server: Json, configs: BootConfigs, cluster: str) -> Hop | None:
    """Return what is wrong with a worker, if anything is."""
    group = server["metadata"].get(GROUP_KEY, "")
    replace = "Put its metadata back, or replace the server."
    if server["metadata"].get(tags.CLUSTER) != cluster:
        reason = f"{server['name']} lacks the metadata {tags.CLUSTER}={cluster}. The controller answers 403."
        return failed("identity", server["id"], reason, replace)
    try:
        known = configs.record(group).get("role") == "node"
    except UnseenError as error:
        return unknown("identity", server["id"], str(error))
    reason = f"{server['name']} is in the group {group!r}, which the store does not know. The controller answers 403."
    return None if known else failed("identity", server["id"], reason, f"Run site.yml. Or: {replace}")
