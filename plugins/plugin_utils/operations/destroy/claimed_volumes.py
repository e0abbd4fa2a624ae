"""Which volumes outlive their cluster: those of claims, unless their reclaim policy is known to be Delete."""

from dataclasses import dataclass, replace
from datetime import timedelta

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Object
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store, read_record, record_text
from ...access.drain import ask_any
from ...access.live_cluster import LiveCluster
from ...provider.removal import MACHINE, Removal, Step, Volume

DELETE = "Delete"
UNKNOWN = "unknown"


@dataclass(frozen=True)
class PersistentVolume:
    name: str
    reclaim_policy: str


@dataclass(frozen=True)
class KeptVolume:
    id: str
    claim: str
    reclaim_policy: str

    def __str__(self) -> str:
        return f"{self.id} (of {self.claim}; its reclaim policy is {self.reclaim_policy})"


class ClaimedVolumes:
    def __init__(self, live: LiveCluster, owned: list[Removal]) -> None:
        settings = live.settings
        self._store = live.cloud.store
        self._deletes_all = settings.delete_volumes
        self._volumes = _volumes_in(owned)
        self._machines = sorted(removal.name for removal in owned if removal.kind == MACHINE)
        can_ask = self._volumes and self._machines and not (settings.cloud_only or settings.delete_volumes)
        answer = _ask_api(live) if can_ask else None
        self._is_fresh = answer is not None
        # A group may have replaced a worker that an earlier run had ended, just before it was deleted itself.
        staying = [removal.name for removal in owned if removal.kind == MACHINE and removal.remove]
        self._known = _recall(self._store, staying) if answer is None else answer

    @property
    def kept(self) -> list[KeptVolume]:
        return [
            KeptVolume(volume.id, volume.claim or self._known[volume.id].name, self._policy(volume))
            for volume in self._volumes.values()
            if self._keeps(volume)
        ]

    def spare(self, removals: list[Removal]) -> list[Removal]:
        """Leave out the volumes that stay. Until its machines are gone, Kubernetes may make more."""
        self._volumes |= _volumes_in(removals)
        return [removal for removal in removals if not (removal.volume and self._keeps(removal.volume))]

    def sparing(self, step: Step) -> Step:
        return replace(step, find=lambda: self.spare(step.find()))

    def remember(self) -> None:
        """Save what the API has told, for a run that resumes once the API is gone."""
        if not self._is_fresh:
            return
        for volume in self._volumes.values():
            if self._keeps(volume) and not volume.claim and volume.mark_claimed:
                volume.mark_claimed(self._known[volume.id].name)
        deletable = {key: known.name for key, known in self._known.items() if known.reclaim_policy == DELETE}
        if deletable or self._store.get(layout.DESTROY) is not None:
            self._store.put(layout.DESTROY, record_text({"machines": self._machines, "delete": deletable}))

    def _keeps(self, volume: Volume) -> bool:
        return not self._deletes_all and self._policy(volume) != DELETE

    def _policy(self, volume: Volume) -> str:
        if volume.id in self._known:
            return self._known[volume.id].reclaim_policy
        return UNKNOWN if volume.claim else DELETE


def _volumes_in(removals: list[Removal]) -> dict[str, Volume]:
    return {removal.volume.id: removal.volume for removal in removals if removal.volume and removal.remove}


def _ask_api(live: LiveCluster) -> dict[str, PersistentVolume] | None:
    """Return the PersistentVolume of each of the cloud's volumes, or None if the API does not answer at once."""
    try:
        clients = live.admin.clients(timedelta(minutes=10))
        listed = ask_any(clients, lambda kube: list(kube.items("/api/v1/persistentvolumes")))
    except SlipwayError:
        return None
    volumes: dict[str, PersistentVolume] = {}
    for resource in listed:
        volume_id = _volume_id(resource["spec"])
        policy = resource["spec"].get("persistentVolumeReclaimPolicy", UNKNOWN)
        # Of two PersistentVolumes for one volume, that which keeps it wins.
        if volume_id and (volume_id not in volumes or policy != DELETE):
            volumes[volume_id] = PersistentVolume(resource["metadata"]["name"], policy)
    return volumes


def _volume_id(spec: Object) -> str:
    in_tree = spec.get("awsElasticBlockStore") or spec.get("cinder") or {}
    handle: str = spec.get("csi", {}).get("volumeHandle") or in_tree.get("volumeID", "")
    return handle.rpartition("/")[2]


def _recall(store: Store, machines: list[str]) -> dict[str, PersistentVolume]:
    """Return what a run that was cut off had learnt. A newer machine shows that the cluster has lived on since."""
    record = read_record(store, layout.DESTROY) or {}
    if not set(machines) <= set(record.get("machines", ())):
        return {}
    return {volume_id: PersistentVolume(name, DELETE) for volume_id, name in record.get("delete", {}).items()}
