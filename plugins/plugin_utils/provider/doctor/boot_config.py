"""What machines really boot with: their kube_env.yaml, and the config in the store that it names.

Anyone may have edited these, so nothing is taken for granted about their shape.
"""

import json
import re
from base64 import b64decode
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Protocol

import yaml

from ....module_utils.common.contract.paths import LOOPBACK
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.libraries import fast_yaml_loader
from ....module_utils.common.pki.keyset import KUBERNETES_CA
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store
from ...core import ports
from ...core.references import Pending, Values
from ...core.tls import ServerTls
from ...manifest.spec import Cluster, Role
from ...model.api_endpoints import api_endpoints_of, plan_with
from ...model.flows import controller_name, internal_api_name
from ...model.plan import Plan
from ...model.servers import server_of
from ...prover.world import Server, UnseenError
from ...state.migration_state import MigrationState, read_migration_state
from ..store_checks import known_to_hold


class BootGroup(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def role(self) -> Role: ...


def mapping_in(text: str | bytes) -> dict[str, Any]:
    try:
        value = yaml.load(text, fast_yaml_loader())
    except yaml.YAMLError:
        raise ValueError("it is not YAML") from None
    if not isinstance(value, dict):
        raise ValueError("it is not a mapping")
    return value


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def texts(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]


@dataclass(frozen=True)
class BootConfig:
    group: BootGroup
    # Empty when it cannot be seen, as when the role pushes it. The config is then the group's newest.
    kube_env: dict[str, Any]
    config_path: str
    config_text: bytes | None

    @property
    def by_kops(self) -> bool:
        return bool(self.kube_env) and "Slipway" not in self.kube_env

    @property
    def config(self) -> dict[str, Any]:
        with suppress(ValueError):
            return _mapping(self.config_text or b"")
        return {}

    @property
    def kubernetes(self) -> str:
        """Older releases of kOps state it only in the kubelet's URL."""
        in_url = re.search(r"/v(\d+\.\d+\.\d+)[^/]*/bin/linux/", str([self.config.get("Assets"), self.kube_env]))
        return str(self.config.get("KubernetesVersion") or (in_url[1] if in_url else ""))

    @property
    def ca_bundle(self) -> str:
        return str(dig(self.kube_env, "ConfigServer", "CACertificates") or dig(self.config, "CAs", KUBERNETES_CA) or "")


_mapping = cache(mapping_in)


class BootConfigs:
    def __init__(self, open_store: Callable[[], Store], cluster: Cluster) -> None:
        self._open_store = cache(open_store)
        self._cluster = cluster
        self._files: dict[str, bytes | str | None] = {}

    def stored(self, path: str) -> bytes | None:
        if path not in self._files:
            try:
                self._files[path] = self._open_store().get(path)
            except SlipwayError as error:
                self._files[path] = f"The state store cannot be read. {error}"
        content = self._files[path]
        if isinstance(content, str):
            raise UnseenError(content)
        return content

    def expect(self, files: Mapping[str, bytes]) -> None:
        """Take as read each file that a listing shows to have this content. Any other is downloaded when needed."""
        unread = {path: content for path, content in files.items() if path not in self._files}
        with suppress(SlipwayError):
            self._files.update({path: unread[path] for path in known_to_hold(self._open_store(), unread)})

    def record(self, group: str) -> dict[str, Any]:
        with suppress(ValueError, TypeError):
            return dict(json.loads(self.stored(layout.group(group)) or b"{}"))
        return {}

    def stage_of(self, plan: Plan) -> Plan | None:
        """Return the Plan of the stage that an unfinished change has got to."""
        try:
            known_to_hold(self._open_store(), {layout.API_ENDPOINTS: MigrationState(api_endpoints_of(plan)).text()})
            migration = read_migration_state(self._open_store())
        except SlipwayError:
            return None
        if migration is None or migration.endpoints.has_dns != api_endpoints_of(plan).has_dns:
            return None
        return (
            plan_with(plan, migration.endpoints)
            if migration.endpoints.open != set(migration.endpoints.in_use.values())
            else None
        )

    def boot(self, group: BootGroup, kube_env: dict[str, Any]) -> BootConfig:
        """Raise ValueError for a kube_env.yaml that makes no sense."""
        name = str(kube_env.get("InstanceGroupName") or group.name)
        if kube_env and "Slipway" not in kube_env:
            folder = str(kube_env.get("InstanceGroupRole", "")).lower().replace("controlplane", "control-plane")
            path = f"igconfig/{folder}/{name}/nodeupconfig.yaml"
        else:
            stated = b64decode(str(kube_env["NodeupConfigHash"])).hex() if "NodeupConfigHash" in kube_env else ""
            path = layout.node_config(group.role, name, stated or str(self.record(name).get("config_sha256")))
        try:
            return BootConfig(group, kube_env, path, self.stored(path))
        except UnseenError:
            return BootConfig(group, kube_env, path, None)

    def server(self, boot: BootConfig, planned: Values) -> Server:
        """`planned` stands in for the values that a pushed control-plane node got from its role."""
        config = boot.config
        role = boot.group.role
        if role == Role.NODE:
            return server_of(role, boot.kubernetes)
        if not config or (boot.by_kops and "API" not in (config.get("APIServerConfig") or {})):
            raise UnseenError(f"The names in the certificates of {boot.group.name} cannot be read from the store.")
        if boot.by_kops:
            return self._kops_server(boot)
        values = Values({str(k): str(v) for k, v in (dig(boot.kube_env, "Slipway", "values") or planned).items()})
        api = texts(dig(config, "KubeAPIServer", "certificate_names"))
        controller = texts(dig(config, "ControlPlane", "controller", "certificate_names"))
        flags = partial(dig, config, "KubeAPIServer", "flags")
        rsa_key = bool(dig(config, "KubeAPIServer", "rsa_key"))
        return server_of(
            role,
            boot.kubernetes,
            forwarded=[pair[0] for pair in dig(config, "Network", "forwarded_ports") or ()],
            api_names=values.resolve([*map(Pending, api)]),
            controller_names=values.resolve([*map(Pending, controller)]),
            tls=ServerTls.of(flags("tls-min-version"), flags("tls-cipher-suites"), rsa_key=rsa_key),
        )

    def _kops_server(self, boot: BootConfig) -> Server:
        api = dig(boot.config, "APIServerConfig", "API")
        names = [*texts(dig(api, "publicName")), *texts(dig(api, "additionalSANs"))]
        names += [internal_api_name(self._cluster), "kubernetes.default", LOOPBACK]
        asked = partial(dig, boot.config, "APIServerConfig", "KubeAPIServer")
        return server_of(
            boot.group.role,
            boot.kubernetes,
            api_names=[*names, *texts(boot.config.get("ApiserverAdditionalIPs"))],
            controller_names=[controller_name(self._cluster), *texts(boot.kube_env.get("APIServerIPs"))],
            others=(ports.KOPS_API_HEALTH,),
            tls=ServerTls.of(asked("tlsMinVersion"), asked("tlsCipherSuites"), rsa_key=True),
        )
