"""What a control-plane node runs besides what every node does."""

from contextlib import suppress
from functools import partial

from ...common.contract import paths
from ...common.contract.core_dns import at_its_size
from ...common.contract.node_config import Flags
from ...common.contract.paths import LOOPBACK
from ...common.errors import SlipwayError
from ...common.kube import MANAGER, Kube, Object, path_of
from ...common.pki.certificates import Profile
from ...common.pki.keyset import KUBERNETES_CA, SERVICE_ACCOUNT
from ..addons.api import Api, name_of
from ..addons.handover import apply_over, is_kops
from ..addons.kops_leftovers import Leftovers
from .api_server import TLS_FLAGS, api_server, issue_node_certificates, wait_for_api_server
from .boot import Node, open_store
from .bootstrap_controller import bootstrap_controller
from .credentials import pair, write_kubeconfig
from .etcd.agent import AWAITS_WRITES, agent_service
from .etcd.health import refuses_writes
from .etcd.member import EtcdMember
from .etcd.quota import require_room
from .etcd.upkeep import disarm_if_there_is_room
from .host import Host, is_read_only
from .services import Service, command, ensure_running, files_named_in
from .signer import Signer

ADMIN = f"{paths.PKI}/admin"


def start_control_plane(node: Node) -> None:
    host = node.host
    store = open_store(node.boot, node.cloud)
    signer = Signer(node, store)

    members = [EtcdMember(node, store, spec) for spec in node.config["ControlPlane"]["etcd"]]
    for member in members:
        # A first try asks for each volume, so that the cloud attaches them side by side.
        with suppress(SlipwayError):
            member.mount_volume()
    for member in members:
        host.status.keep_trying(f"the volume of etcd {member.cluster}", member.mount_volume)
    services = [member.service(signer) for member in members]
    for member in members:
        host.status.keep_trying(f"the size of etcd {member.cluster}", partial(require_room, member))
    ensure_running(host, [agent_service()])
    for member in members:
        host.status.keep_trying(f"kOps' data of etcd {member.cluster}", member.take_over)
    for member in members:
        host.status.keep_trying(f"the record of etcd {member.cluster}", member.follow_restore)
    for member in members:
        host.status.keep_trying(f"a place in etcd {member.cluster}", member.prepare_start)
    ensure_running(host, services)

    issue_node_certificates(node, signer)
    api = api_server(node, signer, tuple(service.name for service in services))
    controller = bootstrap_controller(node, signer)
    others = api_clients(node, signer)
    for member in members:
        host.status.keep_trying(f"etcd {member.cluster}", member.settle)
        # The agent tries again, should this fail.
        with suppress(SlipwayError):
            disarm_if_there_is_room(member)
    # Workers can fetch nodeup from the controller while the API server starts.
    ensure_running(host, [api, controller])

    signer.issue(ADMIN, KUBERNETES_CA, Profile("slipway-nodeup", "system:masters"))
    write_kubeconfig(host, "kubectl", node.config["APIServer"], ADMIN)
    kube = wait_for_api_server(node, ADMIN)
    _apply_objects(node, kube)
    ensure_running(host, others)


def _apply_objects(node: Node, kube: Kube) -> None:
    """Apply the control plane's own objects. An alarm may last until the next node has this config too."""
    host = node.host
    if refuses_writes(node):
        host.status.report("running", "etcd refuses writes, so nodeup runs again once its alarm is disarmed")
        host.path(AWAITS_WRITES).touch()
        return
    apply_objects(host, kube, node.config["ControlPlane"]["objects"])
    host.path(AWAITS_WRITES).unlink(missing_ok=True)


def apply_objects(host: Host, kube: Kube, objects: list[Object]) -> None:
    # This comes before the scheduler starts, which would give kOps' controllers a place on this node.
    leftovers = Leftovers(Api(kube))
    host.status.keep_trying("the removal of kOps' controllers", leftovers.remove_controllers)
    for change in leftovers.changes:
        host.status.changed(change)
    for resource in objects:
        name = f"{resource['kind']} {resource['metadata']['name']}"
        host.status.keep_trying(name, partial(_apply, host, kube, name, resource))


def _apply(host: Host, kube: Kube, name: str, resource: Object) -> None:
    """Apply an object once, so that a node with an older config does not undo the others' changes every day."""
    step = "object-" + name.replace(" ", "-")
    live = kube.get(path_of(resource))
    if is_kops(live):
        apply_over(Api(kube), at_its_size(resource, live), name_of(resource, ""), MANAGER, live)
        host.status.changed(f"took {name} over from kOps")
    elif host.is_done(step, resource) and live is not None:
        return
    elif kube.apply(at_its_size(resource, live)):
        host.status.changed(f"applied {name}")
    host.mark_done(step, resource)


def api_clients(node: Node, signer: Signer) -> list[Service]:
    return [_controller_manager(node, signer), _scheduler(node, signer)]


def _controller_manager(node: Node, signer: Signer) -> Service:
    folder = paths.CONTROLLER_MANAGER
    signer.copy_keypair(f"{folder}/ca", KUBERNETES_CA)
    signer.copy_keypair(f"{folder}/{SERVICE_ACCOUNT}", SERVICE_ACCOUNT)
    flags: Flags = {
        "root-ca-file": paths.CA,
        "service-account-private-key-file": pair(f"{folder}/{SERVICE_ACCOUNT}")[1],
        **dict(zip(("cluster-signing-cert-file", "cluster-signing-key-file"), pair(f"{folder}/ca"))),
        **({"flex-volume-plugin-dir": paths.OTHER_VOLUME_PLUGINS} if is_read_only("/usr") else {}),
        **node.config["ControlPlane"]["controller_manager"]["flags"],
    }
    return _api_client(node, signer, "kube-controller-manager", folder, flags)


def _scheduler(node: Node, signer: Signer) -> Service:
    flags = node.config["ControlPlane"]["scheduler"]["flags"]
    return _api_client(node, signer, "kube-scheduler", paths.SCHEDULER, flags)


def _api_client(node: Node, signer: Signer, name: str, folder: str, more_flags: Flags) -> Service:
    names = (f"{name}.kube-system.svc.{node.config['DNSDomain']}", LOOPBACK)
    signer.issue(f"{folder}/server", KUBERNETES_CA, Profile(name, client=False, names=names))
    signer.issue(f"{folder}/client", KUBERNETES_CA, Profile(f"system:{name}"))
    client = write_kubeconfig(node.host, name, node.config["APIServer"], f"{folder}/client")
    flags = {
        **{f"{use}kubeconfig": paths.kubeconfig(name) for use in ("", "authentication-", "authorization-")},
        **dict(zip(TLS_FLAGS, pair(f"{folder}/server"))),
        **more_flags,
    }
    return Service(name, name, command(name, flags), (*files_named_in(flags), *client), after=("kube-apiserver",))
