"""Which units a new node config restarts: nodeup's own steps, run in a scratch folder that stands for the machine.

They run with the old config and then with the new. No program is started, and nothing is downloaded or signed.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory
from typing import Any, NoReturn, TypeVar, cast

from ....module_utils.common.contract import paths
from ....module_utils.common.contract.kube_env import KubeEnv
from ....module_utils.common.contract.node_config import NodeConfig
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.pki.certificates import Profile
from ....module_utils.common.pki.keyset import KUBERNETES_CA
from ....module_utils.common.store.folder import FolderStore
from ....module_utils.node.addons.references import resolved
from ....module_utils.node.nodeup.api_server import api_server, issue_node_certificates
from ....module_utils.node.nodeup.assets import downloaded_file, link_programs
from ....module_utils.node.nodeup.boot import LocalMachine, Node, NodeupCloud
from ....module_utils.node.nodeup.bootstrap_controller import bootstrap_controller
from ....module_utils.node.nodeup.containerd import start_containerd
from ....module_utils.node.nodeup.control_plane import api_clients
from ....module_utils.node.nodeup.converge import manifest_files, start_node_services
from ....module_utils.node.nodeup.credentials import pair
from ....module_utils.node.nodeup.egress import set_up_egress
from ....module_utils.node.nodeup.etcd.agent import agent_service
from ....module_utils.node.nodeup.etcd.member import EtcdMember
from ....module_utils.node.nodeup.hooks import Hooks
from ....module_utils.node.nodeup.host import Host
from ....module_utils.node.nodeup.services import ensure_running
from ....module_utils.node.nodeup.signer import Signer
from ....module_utils.node.nodeup.status import Status
from ....module_utils.node.nodeup.undo_log import keep_files
from .steps import Effect

T = TypeVar("T")


def rehearse(boot: KubeEnv, old: NodeConfig, new: NodeConfig) -> Effect | None:
    """Return None if nodeup's steps cannot be run with these configs."""
    try:
        with TemporaryDirectory(prefix="slipway-") as folder:
            host = _Host(Path(folder).resolve())
            cloud = _Cloud()
            for config in (old, new):
                host.restarted.clear()
                host.stopped.clear()
                _start_units(Node(host, cloud, cloud.describe_machine(), boot, config))
    except (SlipwayError, OSError, LookupError):
        return None
    return Effect(tuple(sorted(host.restarted)), tuple(sorted(host.stopped)))


def _start_units(node: Node) -> None:
    """Take those of converge's steps that write what a unit reads, or that start one."""
    host = node.host
    config = node.config
    store = FolderStore(host.path(paths.STORE_COPY))
    signer = _Signer(node, store)
    # It names the node config by its hash.
    host.write(paths.KUBE_ENV, json.dumps(config, sort_keys=True))
    host.write(paths.CA, config["CAs"][KUBERNETES_CA])
    set_up_egress(host, node.egress)
    keep_files(host, "files", manifest_files(config))
    for asset in config["Assets"]:
        download = downloaded_file(host, asset)
        download.parent.mkdir(parents=True, exist_ok=True)
        for program in asset.get("members", [download.name]):
            download.with_name(program).touch()
    link_programs(host, config["Assets"])
    hooks = Hooks(host, config)
    hooks.install()
    start_containerd(host, config)
    issue_node_certificates(node, signer)
    if "ControlPlane" in config:
        members = [EtcdMember(node, store, spec).service(signer) for spec in config["ControlPlane"]["etcd"]]
        clients = [bootstrap_controller(node, signer), *api_clients(node, signer)]
        ensure_running(host, [agent_service(), *members, *clients])
    if "KubeAPIServer" in config:
        ensure_running(host, [api_server(node, signer, ())])
    start_node_services(node)
    for stage in ("first", "runtime", "last"):
        hooks.start(stage)


class _Host(Host):
    """Notes what systemctl is asked to do. Every unit runs until it is stopped."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.status = _Status(root)
        self.restarted: set[str] = set()
        self.stopped: set[str] = set()
        self._inactive: set[str] = set()

    def path(self, path: str) -> Path:
        inside = super().path(path)
        if ".." in inside.parts:
            raise SlipwayError(f"{path} would lead out of the scratch folder")
        return inside

    def run(self, *command: str, accept: tuple[int, ...] = (0,)) -> CompletedProcess[str]:
        verb, *words = command[1:] if command[0] == "systemctl" else ("",)
        units = [word.removesuffix(".service") for word in words if not word.startswith("-")]
        if verb in ("restart", "try-restart"):
            self.restarted.update(units)
            self._inactive.difference_update(units)
        elif verb in ("stop", "disable"):
            self.stopped.update(units)
            self._inactive.update(units)
        states = ["inactive" if unit in self._inactive else "active" for unit in units]
        return CompletedProcess(command, 0, "\n".join(states) if verb == "is-active" else "")


class _Status(Status):
    def report(self, state: str, message: str) -> None:
        pass

    def keep_trying(self, goal: str, attempt: Callable[[], T]) -> T:
        """Go on without what nodeup would wait for, such as a file that a hook writes."""
        with suppress(SlipwayError):
            return attempt()
        return cast(T, None)


class _Signer(Signer):
    """In place of a certificate, writes what would make nodeup issue another."""

    def __init__(self, node: Node, store: FolderStore) -> None:
        super().__init__(node, store)
        self._generation = node.config.get("LeafGeneration", 0)

    def issue(self, stem: str, keyset: str, profile: Profile, *, rsa_key: bool = False) -> None:
        self._host.write(pair(stem)[0], repr((self._keypair_ids[keyset], profile, rsa_key, self._generation)))

    def copy_keypair(self, stem: str, keyset: str) -> None:
        self._host.write(pair(stem)[1], self._keypair_ids[keyset])


class _Cloud(NodeupCloud):
    """A real cloud would ask the metadata service. This one passes on the keys that its answers follow from."""

    def describe_machine(self) -> LocalMachine:
        return LocalMachine("rehearsal", paths.LOOPBACK, "rehearsal", ())

    def ipv6_address(self) -> str:
        return "::1"

    def kubelet_config(self, node: Node) -> Mapping[str, object]:
        return {"maxPods": "by addresses"} if node.config["Kubelet"].get("pods_by_addresses") else {}

    def controller_config(self, node: Node) -> Mapping[str, object]:
        return {"spec": resolved(node.config["ControlPlane"]["controller"], node.resolve)}

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise SlipwayError("a rehearsal has no cloud")

    identify = open_store = attach_volume = _refuse
