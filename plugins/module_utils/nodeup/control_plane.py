"""What a control-plane member runs besides what every node does."""

from __future__ import annotations

import json
from functools import partial

from ..instance.ec2 import Ec2
from ..kube import Kube, client_tls
from ..pki.certificates import Profile
from ..pki.keyset import AGGREGATOR_CA, ETCD_CLIENTS_CA, KUBERNETES_CA, SERVICE_ACCOUNT
from ..pki.node_profiles import node_profiles
from ..web import Server
from . import paths
from .boot import Node, open_store
from .bootstrap_controller import bootstrap_controller
from .credentials import node_certificate, pair, write_kubeconfig
from .etcd import EtcdMember
from .paths import LOOPBACK
from .services import Service, command, ensure_running, files_named_in
from .signer import Signer

ADMIN = f"{paths.PKI}/admin"


def start_control_plane(node: Node) -> None:
    host, own, plane = node.host, node.boot["Slipway"], node.config["ControlPlane"]
    store = open_store(own["store"], node.metadata)
    signer = Signer(node, store)
    ec2 = Ec2(node.metadata, own["region"], own["endpoints"]["ec2"])

    members = [EtcdMember(node, store, spec) for spec in plane["etcd"]]
    services = [member.service(signer) for member in members]
    for member in members:
        host.status.keep_trying(f"the volume of etcd {member.cluster}", partial(member.mount_volume, ec2))
        host.status.keep_trying(f"a place in etcd {member.cluster}", member.prepare_start)
    ensure_running(host, services)

    profiles = node_profiles(node.machine.name, node.machine.certificate_names)
    for name in node.config["NodeCertificates"]:
        signer.issue(node_certificate(name), KUBERNETES_CA, profiles[name])
    api_server = _api_server(node, signer, tuple(service.name for service in services))
    others = [_controller_manager(node, signer), _scheduler(node, signer), bootstrap_controller(node, signer)]
    for member in members:
        host.status.keep_trying(f"etcd {member.cluster}", member.settle)
    ensure_running(host, [api_server])

    signer.issue(ADMIN, KUBERNETES_CA, Profile("slipway-nodeup", "system:masters"))
    write_kubeconfig(host, "kubectl", node.config["APIServer"], ADMIN)
    kube = Kube(Server(node.config["APIServer"], client_tls(node.config["CAs"][KUBERNETES_CA], *pair(ADMIN))))
    host.status.keep_trying("the API server", lambda: kube.send("GET", "/readyz"))
    for resource in plane["objects"]:
        name = f"{resource['kind']} {resource['metadata']['name']}"
        if host.status.keep_trying(name, partial(kube.apply, resource)):
            host.status.changed(f"applied {name}")
    ensure_running(host, others)


def _api_server(node: Node, signer: Signer, after: tuple[str, ...]) -> Service:
    spec, folder, bundles = node.config["ControlPlane"]["api_server"], paths.API_SERVER, node.config["CAs"]
    names = tuple(node.resolve(name) for name in spec["certificate_names"])
    flags = {"advertise-address": node.machine.address, "client-ca-file": paths.CA}
    for stem, keyset, profile, options in (
        ("server", KUBERNETES_CA, Profile("kubernetes-master", client=False, names=names), _TLS_FLAGS),
        ("kubelet-api", KUBERNETES_CA, Profile(spec["kubelet_user"]), _KUBELET_FLAGS),
        ("etcd-client", ETCD_CLIENTS_CA, Profile("kube-apiserver"), ("etcd-certfile", "etcd-keyfile")),
        ("apiserver-aggregator", AGGREGATOR_CA, Profile("aggregator"), _PROXY_FLAGS),
    ):
        signer.issue(f"{folder}/{stem}", keyset, profile)
        flags.update(zip(options, pair(f"{folder}/{stem}")))
    for flag, keyset in (
        ("etcd-cafile", ETCD_CLIENTS_CA),
        ("requestheader-client-ca-file", AGGREGATOR_CA),
        ("service-account-key-file", SERVICE_ACCOUNT),
    ):
        flags[flag] = f"{folder}/{keyset}.pem"
        node.host.write(flags[flag], bundles[keyset])
    signer.copy_keypair(f"{folder}/{SERVICE_ACCOUNT}", SERVICE_ACCOUNT)
    flags["service-account-signing-key-file"] = pair(f"{folder}/{SERVICE_ACCOUNT}")[1]
    flags["kubelet-certificate-authority"] = paths.CA
    flags["requestheader-allowed-names"] = "aggregator"
    for flag, content in spec["config_files"].items():
        flags[flag] = f"{folder}/{flag}.json"
        node.host.write(flags[flag], json.dumps(content, indent=2) + "\n")
    flags.update(spec["flags"])
    name = "kube-apiserver"
    return Service(name, "Kubernetes API server", command(name, flags), files_named_in(flags), after)


_TLS_FLAGS = ("tls-cert-file", "tls-private-key-file")
_KUBELET_FLAGS = ("kubelet-client-certificate", "kubelet-client-key")
_PROXY_FLAGS = ("proxy-client-cert-file", "proxy-client-key-file")


def _controller_manager(node: Node, signer: Signer) -> Service:
    folder = paths.CONTROLLER_MANAGER
    signer.copy_keypair(f"{folder}/ca", KUBERNETES_CA)
    signer.copy_keypair(f"{folder}/{SERVICE_ACCOUNT}", SERVICE_ACCOUNT)
    flags = {
        "root-ca-file": paths.CA,
        "service-account-private-key-file": pair(f"{folder}/{SERVICE_ACCOUNT}")[1],
        **dict(zip(("cluster-signing-cert-file", "cluster-signing-key-file"), pair(f"{folder}/ca"))),
        **node.config["ControlPlane"]["controller_manager"]["flags"],
    }
    return _api_client(node, signer, "kube-controller-manager", folder, flags)


def _scheduler(node: Node, signer: Signer) -> Service:
    flags = node.config["ControlPlane"]["scheduler"]["flags"]
    return _api_client(node, signer, "kube-scheduler", paths.SCHEDULER, flags)


def _api_client(node: Node, signer: Signer, name: str, folder: str, own_flags: dict[str, str]) -> Service:
    names = (f"{name}.kube-system.svc.{node.config['DNSDomain']}", LOOPBACK)
    signer.issue(f"{folder}/server", KUBERNETES_CA, Profile(name, client=False, names=names))
    signer.issue(f"{folder}/client", KUBERNETES_CA, Profile(f"system:{name}"))
    client = write_kubeconfig(node.host, name, node.config["APIServer"], f"{folder}/client")
    flags = {
        **{f"{use}kubeconfig": paths.kubeconfig(name) for use in ("", "authentication-", "authorization-")},
        **dict(zip(_TLS_FLAGS, pair(f"{folder}/server"))),
        **own_flags,
    }
    return Service(name, name, command(name, flags), (*files_named_in(flags), *client), after=("kube-apiserver",))
