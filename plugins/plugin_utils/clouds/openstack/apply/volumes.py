"""etcd's Cinder volumes."""

from __future__ import annotations

from .....module_utils.common.changes import differing
from .....module_utils.common.errors import SlipwayError
from ....core import references
from ....core.waiting import wait_for
from ....provider.context import unchangeable
from ..connection import VOLUME, Json
from ..model.resources import EtcdVolume
from .context import OpenStackContext


def volume_needs(size: int, kind: str) -> dict[str, int]:
    return {"volumes": 1, "gigabytes": size, **({f"volumes_{kind}": 1, f"gigabytes_{kind}": size} if kind else {})}


def ensure_volume(run: OpenStackContext, volume: EtcdVolume) -> None:
    live = run.owned.get("volume", volume.name)
    # Cinder gives this state only to a volume that it could not make, so it has never held data.
    if live and live["status"] == "error" and not live["attachments"] and not run.survey.has_held_data:
        run.delete("volume", live)
        live = None
    if live is None:
        run.needs.append(volume_needs(volume.size, volume.type))
        fields = {"size": volume.size, "availability_zone": volume.zone, "volume_type": volume.type or None}
        if not run.creates("volume", volume.name, **fields):
            return
        live = run.post("volume", {"name": volume.name, "metadata": volume.metadata, **fields})
    else:
        _compare(run, volume, live)
    run.values[references.volume(volume.name)] = live["id"]


def _compare(run: OpenStackContext, volume: EtcdVolume, live: Json) -> None:
    if live["availability_zone"] != volume.zone:
        raise unchangeable(f"The zone of the volume {volume.name}", live["availability_zone"], volume.zone)
    if live["size"] < volume.size:
        raise SlipwayError(
            f"The volume {volume.name} has {live['size']} GiB, and the manifest says {volume.size}. "
            f"Extend it (`openstack volume set --size {volume.size} {live['id']}`), or put the manifest back."
        )
    lacking = differing(live["metadata"], volume.metadata)
    if lacking and run.updates("volume", volume.name, live["metadata"], lacking):
        run.api.call(VOLUME, "POST", f"/volumes/{live['id']}/metadata", {"metadata": lacking})


def wait_until_free(run: OpenStackContext, ids: list[str]) -> None:
    def outstanding() -> list[str]:
        volumes = [run.api.call(VOLUME, "GET", f"/volumes/{one}")["volume"] for one in ids]
        for volume in (volume for volume in volumes if volume["status"].startswith("error")):
            raise SlipwayError(
                f"Cinder has put the volume {volume['name']} ({volume['id']}) in the state {volume['status']}. "
                "`openstack volume message list` says why; a new volume's zone may have no backend for its type."
            )
        return [f"{one['name']} is {one['status']}" for one in volumes if one["status"] != "available"]

    wait_for("etcd's volumes", outstanding, run.timeout, run.say)
