"""What AWS tells of where, and with what, a cluster was built."""

import re
from datetime import datetime
from functools import cached_property

from ....module_utils.aws.batches import filters
from ....module_utils.aws.session import Aws
from ....module_utils.common.store import layout
from ....module_utils.common.store.folder import FolderStore
from ...core.settings import Settings
from ...core.waiting import each
from ...manifest.spec import Cluster, Role, StoreLocation
from ...model.names import group_name
from ...provider.traces import Inferred, Place, file_written_at
from .connection import account_of, connect
from .live.ec2 import describe_all, live_endpoints, owned_by
from .model.machines import key_pair_name
from .store import S3Store, open_store

_REGION_IN_CONFIG = re.compile(rb"balancing_endpoint: https://elasticloadbalancing\.([a-z0-9-]+)\.")


class AwsTraces:
    def __init__(self, aws: Aws, cluster: Cluster, settings: Settings) -> None:
        self._aws = aws
        self._cluster = cluster
        self._settings = settings

    @cached_property
    def place(self) -> Place:
        return Place("aws", account_of(self._aws), self._cluster.region)

    @cached_property
    def store(self) -> S3Store | FolderStore:
        return open_store(self._aws, self._settings, self._cluster.store, self.place.account)

    def unrecorded_place(self) -> Place:
        """Read the region from the control plane's configs. If they name several, the oldest volumes decide."""
        if self.store.get(layout.CLOUD_CREDENTIAL) is not None:
            return Place("openstack")
        texts = each(self.store.get, self.store.list(layout.CONTROL_PLANE_CONFIGS))
        regions = sorted({match[1].decode() for text in texts if (match := _REGION_IN_CONFIG.search(text or b""))})
        if len(regions) < 2:
            return Place("aws", region=next(iter(regions), ""))
        made = [(time, region) for region in regions for time in self._volume_times(connect(self._settings, region))]
        if made:
            return Place("aws", region=min(made)[1])
        return Place("aws", region=self._cluster.region if self._cluster.region in regions else regions[0])

    def variables(self) -> Inferred:
        # Few runs need this, and each task pays for its imports.
        from .machines.templates import latest_version, user_data_in

        cluster = self._cluster
        inferred = Inferred({"vpc_endpoints": bool(not cluster.network.id and live_endpoints(self._aws, cluster.name))})
        # With a folder as the store, only workers show the delivery.
        for group in (*cluster.groups_of(Role.NODE), *cluster.control_plane):
            version = latest_version(self._aws, group_name(cluster, group))
            if version is None:
                continue
            template = version["LaunchTemplateData"]
            if group.role == Role.NODE or not cluster.push_reason:
                inferred.values["delivery"] = "both" if b"NodeupConfigHash" in user_data_in(template) else "push"
            self._infer_key(template.get("KeyName", ""), inferred)
            break
        return inferred

    def _infer_key(self, name: str, inferred: Inferred) -> None:
        cluster = self._cluster
        if not name.startswith(f"kubernetes.{cluster.name}-") or cluster.ssh.key_name or name == key_pair_name(cluster):
            return
        answer = self._aws.call("ec2", "describe_key_pairs", Filters=filters({"key-name": name}), IncludePublicKey=True)
        key = next((pair.get("PublicKey", "") for pair in answer["KeyPairs"]), "")
        inferred.note_ssh_key(name, key, cluster.ssh.public_key)

    def volumes_predate(self, path: str) -> bool:
        times = self._volume_times(self._aws)
        location = self._cluster.store
        written = object_written_at(self._aws, location, path) if location.bucket else file_written_at(location, path)
        return bool(times) and min(times) < written

    def _volume_times(self, aws: Aws) -> list[datetime]:
        selection = {**owned_by(self._cluster.name), "tag-key": "k8s.io/etcd/main"}
        return [volume["CreateTime"] for volume in describe_all(aws, "volume", selection)]


def object_written_at(aws: Aws, location: StoreLocation, path: str) -> datetime:
    """Return when a file of a store on S3 was last written."""
    answer = aws.call("s3", "head_object", Bucket=location.bucket, Key=f"{location.path}/{path}")
    time: datetime = answer["LastModified"]
    return time
