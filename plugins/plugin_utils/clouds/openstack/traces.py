"""What OpenStack tells of where, and with what, a cluster was built."""

from datetime import UTC, datetime
from functools import cached_property

from ....module_utils.common.store import layout
from ....module_utils.common.store.base import OperatorStore, read_record
from ...core.settings import Settings
from ...manifest.spec import Cluster, Role
from ...model.boot.user_data import user_data
from ...model.interpreter import lacks_python
from ...provider.traces import Inferred, Place, Traces
from .connection import COMPUTE, Api, Json
from .keystone import log_in, rules_digest
from .model import names
from .model.servers import BOOT_KEY, boot_digest
from .owned import owned_of
from .store import open_store


class OpenStackTraces(Traces):
    def __init__(self, api: Api, cluster: Cluster, settings: Settings) -> None:
        super().__init__(cluster, settings)
        self._api = api

    @cached_property
    def place(self) -> Place:
        """The project and region. Credentials need not name a region; then it is that of Nova's endpoint."""
        config = self._api.sdk.config
        region = config.get_region_name("compute")
        if not region:
            interface = config.get_interface("compute")
            catalog = self._api.access.service_catalog
            endpoints = catalog.get_endpoint_data_list(service_type="compute", interface=interface)
            region = next((endpoint.region_name for endpoint in endpoints), "")
        return Place("openstack", self._api.project, region or "")

    @cached_property
    def store(self) -> OperatorStore:
        return open_store(self._api, self.settings, self.cluster.store)

    def unrecorded_place(self) -> Place:
        """Tell the place from the control plane's credential, which belongs to the project and names the region."""
        credential = read_record(self.store, layout.CLOUD_CREDENTIAL)
        if credential is None:
            return Place("aws" if self._has_aws_config() else "")
        token = log_in(self._api, credential)
        return Place("openstack", token["project"]["id"] if token else "", credential.get("region", ""))

    def _has_aws_config(self) -> bool:
        paths = self.store.list(layout.CONTROL_PLANE_CONFIGS)[:1]
        return any(b"balancing_endpoint:" in (self.store.get(path) or b"") for path in paths)

    def variables(self) -> Inferred:
        credential = read_record(self.store, layout.CLOUD_CREDENTIAL) or {}
        inferred = Inferred({"access_rules": credential.get("rules") != rules_digest([])})
        servers = sorted(owned_of(self._api, "server", self.cluster.name), key=lambda server: server["created"])
        if servers:
            key_pair = servers[-1].get("key_name") or ""
            self._infer_key(key_pair, names.key_pair_prefix(self.cluster), names.key_pair_name(self.cluster), inferred)
        if self._boots_with_nodeup(servers, Role.NODE) is False:
            inferred.values["delivery"] = "push"
        if self._boots_with_nodeup(servers, Role.CONTROL_PLANE):
            inferred.doubts["member_credential"] = "its control plane seems to have the credential in its user-data"
        return inferred

    def _public_key(self, key_pair: str) -> str:
        # A key pair belongs to the user who imported it, and another does not find it.
        answer = self._api.find(COMPUTE, f"/os-keypairs/{key_pair}")
        return str(answer["keypair"]["public_key"]) if answer else ""

    def _boots_with_nodeup(self, servers: list[Json], role: Role) -> bool | None:
        """Return whether the role's newest server has nodeup in its user-data, or None if its digest cannot tell."""
        groups = {group.name: group for group in self.cluster.groups_of(role) if not lacks_python(group)}
        for server in reversed(servers):
            group = groups.get(server["metadata"].get(names.GROUP_KEY))
            if group and BOOT_KEY in server["metadata"]:
                return bool(server["metadata"][BOOT_KEY] != boot_digest(user_data("", group.user_data)))
        return None

    def _volume_times(self) -> list[datetime]:
        volumes = owned_of(self._api, "volume", self.cluster.name)
        return [datetime.fromisoformat(volume["created_at"]).replace(tzinfo=UTC) for volume in volumes]
