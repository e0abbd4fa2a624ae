"""What OpenStack tells of where, and with what, a cluster was built."""

from __future__ import annotations

from datetime import UTC, datetime
from functools import cached_property
from urllib.parse import quote

from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store, read_record
from ...core.settings import Settings
from ...manifest.spec import Cluster, Role
from ...model.boot.user_data import user_data
from ...model.interpreter import lacks_python
from ...provider.traces import Inferred, Place, file_written_at
from .connection import COMPUTE, OBJECTS, Api, Json
from .model import names
from .model.servers import BOOT_KEY, boot_digest
from .owned import owned_of
from .store import connect_to_s3, open_store


class OpenStackTraces:
    def __init__(self, api: Api, cluster: Cluster, settings: Settings) -> None:
        self._api = api
        self._cluster = cluster
        self._settings = settings

    @cached_property
    def place(self) -> Place:
        """Credentials need not name a region, so it is that of the Nova which they lead to."""
        config = self._api.sdk.config
        region = config.get_region_name("compute")
        if not region:
            catalog = self._api.access.service_catalog
            endpoints = catalog.get_endpoint_data_list(
                service_type="compute", interface=config.get_interface("compute")
            )
            region = next((endpoint.region_name for endpoint in endpoints), "")
        return Place("openstack", self._api.project, region or "")

    @cached_property
    def store(self) -> Store:
        return open_store(self._api, self._settings, self._cluster.store)

    def unrecorded_place(self) -> Place:
        """The members' credential belongs to the project, and its record names the region."""
        from .apply.credential import log_in

        credential = read_record(self.store, layout.CLOUD_CREDENTIAL)
        if credential is None:
            return Place("aws" if self._has_aws_config() else "")
        token = log_in(self._api, credential)
        return Place("openstack", token["project"]["id"] if token else "", credential.get("region", ""))

    def _has_aws_config(self) -> bool:
        paths = self.store.list(layout.MEMBER_CONFIGS)[:1]
        return any(b"balancing_endpoint:" in (self.store.get(path) or b"") for path in paths)

    def variables(self) -> Inferred:
        from .apply.credential import has_access_rules

        inferred = Inferred({"access_rules": has_access_rules(self.store)})
        servers = sorted(owned_of(self._api, "server", self._cluster.name), key=lambda server: server["created"])
        if servers:
            self._infer_key(servers[-1].get("key_name") or "", inferred)
        if self._boots_alone(servers, Role.NODE) is False:
            inferred.values["delivery"] = "push"
        if self._boots_alone(servers, Role.CONTROL_PLANE):
            inferred.doubts["member_credential"] = "its members seem to have their credential in their user-data"
        return inferred

    def _infer_key(self, name: str, inferred: Inferred) -> None:
        cluster = self._cluster
        is_imported = name.startswith(names.dashed(f"kubernetes.{cluster.name}-"))
        if is_imported and not cluster.ssh.key_name and name != names.key_pair_name(cluster):
            # A key pair belongs to the user who imported it, and another does not find it.
            found = self._api.find(COMPUTE, f"/os-keypairs/{name}")
            inferred.note_ssh_key(name, found["keypair"]["public_key"] if found else "", cluster.ssh.public_key)

    def _boots_alone(self, servers: list[Json], role: Role) -> bool | None:
        """Return whether the role's newest server has nodeup in its user-data, or None if its digest cannot tell."""
        groups = {group.name: group for group in self._cluster.groups_of(role) if not lacks_python(group)}
        for server in reversed(servers):
            group = groups.get(server["metadata"].get(names.GROUP_KEY))
            if group and BOOT_KEY in server["metadata"]:
                return bool(server["metadata"][BOOT_KEY] != boot_digest(user_data("", group.user_data)))
        return None

    def volumes_predate(self, path: str) -> bool:
        volumes = owned_of(self._api, "volume", self._cluster.name)
        times = [datetime.fromisoformat(volume["created_at"]).replace(tzinfo=UTC) for volume in volumes]
        return bool(times) and min(times) < self._written_at(path)

    def _written_at(self, path: str) -> datetime:
        location = self._cluster.store
        if location.scheme == "file":
            return file_written_at(location, path)
        if location.scheme == "swift":
            answer = self._api.send(OBJECTS, "HEAD", quote(f"/{location.bucket}/{location.path}/{path}"))
            # Swift rounds Last-Modified up, which could put it after a volume that was made next.
            return datetime.fromtimestamp(int(float(answer.headers.get("X-Timestamp", 0))), UTC)
        from ..aws.traces import object_written_at

        return object_written_at(connect_to_s3(self._settings), location, path)
