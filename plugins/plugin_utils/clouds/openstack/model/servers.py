"""What a server's metadata says of how it was made."""

import json
from hashlib import sha256

from ....manifest.spec import Cluster
from ..manifest.spec import openstack_spec
from . import names
from .resources import Slot

# Nova takes 65,535 bytes of base64.
USER_DATA_BYTES = 49149
# The metadata keys that hold the two digests.
BOOT_KEY = "slipway-boot"
MACHINE_KEY = "slipway-machine"


def boot_digest(user_data: bytes) -> str:
    return sha256(user_data).hexdigest()


def machine_digest(cluster: Cluster, slot: Slot) -> str:
    """Digest what only a new server can change. The image counts by name, so a rebuild of it replaces nothing."""
    group = slot.group
    parts = [
        *(group.spec.machine_type, group.spec.image, slot.zone, slot.subnet.name, names.key_pair_name(cluster)),
        *(group.name, group.placement.boot_volume, openstack_spec(cluster).config_drive),
        *(vars(part) for part in group.spec.user_data),
    ]
    return sha256(json.dumps(parts).encode()).hexdigest()[:16]
