"""The flags and config of each Kubernetes component. nodeup adds what only the machine knows."""

from __future__ import annotations

from ipaddress import IPv4Network
from typing import Any

from ...module_utils.nodeup import paths
from ..manifest.spec import Cluster, Group, Role, Taint
from . import ports
from .flows import internal_api_name

CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
READY_PATH = "/readyz"
HEALTH_PATHS = ("/healthz", "/livez", READY_PATH)
EVICTION = {
    "memory.available": "100Mi",
    "nodefs.available": "10%",
    "nodefs.inodesFree": "5%",
    "imagefs.available": "10%",
    "imagefs.inodesFree": "5%",
}


def has_anonymous_health(cluster: Cluster) -> bool:
    """Before 1.32 anonymous access is all or nothing, and so it is nothing."""
    return cluster.software.minor >= 32


def cluster_dns_address(cluster: Cluster) -> str:
    return str(IPv4Network(cluster.network.service_cidr)[10])


def api_server(cluster: Cluster) -> dict[str, Any]:
    etcd = {e.name: ports.url(paths.LOOPBACK, ports.ETCD[e.name].client) for e in cluster.etcd}
    issuer = ports.url(internal_api_name(cluster), ports.API)
    flags = {
        "secure-port": str(ports.API),
        "allow-privileged": "true",
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": "NodeRestriction",
        "enable-aggregator-routing": "true",
        "profiling": "false",
        "etcd-servers": etcd["main"],
        "kubelet-preferred-address-types": "InternalIP",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-username-headers": "X-Remote-User",
        "api-audiences": "kubernetes.svc.default",
        "service-account-issuer": issuer,
        "service-account-jwks-uri": f"{issuer}/openid/v1/jwks",
        "service-cluster-ip-range": cluster.network.service_cidr,
        "service-node-port-range": "{}-{}".format(*cluster.components.node_ports),
    }
    if "events" in etcd:
        flags["etcd-servers-overrides"] = f"/events#{etcd['events']}"
    files = {}
    if has_anonymous_health(cluster):
        files["authentication-config"] = {
            "apiVersion": f"apiserver.config.k8s.io/{'v1' if cluster.software.minor >= 34 else 'v1beta1'}",
            "kind": "AuthenticationConfiguration",
            "anonymous": {"enabled": True, "conditions": [{"path": path} for path in HEALTH_PATHS]},
        }
    else:
        flags["anonymous-auth"] = "false"
    return {"flags": flags, "config_files": files}


def controller_manager(cluster: Cluster) -> dict[str, Any]:
    flags = {
        "cluster-name": cluster.name,
        "allocate-node-cidrs": "true",
        "cluster-cidr": cluster.network.pod_cidr,
        "service-cluster-ip-range": cluster.network.service_cidr,
        "configure-cloud-routes": "false",
        "use-service-account-credentials": "true",
        "profiling": "false",
    }
    return {"flags": flags}


def scheduler() -> dict[str, Any]:
    return {"flags": {"profiling": "false"}}


def kubelet(cluster: Cluster, group: Group) -> dict[str, Any]:
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "port": ports.KUBELET,
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": True},
            "x509": {"clientCAFile": paths.CA},
        },
        "authorization": {"mode": "Webhook"},
        "clusterDNS": [cluster_dns_address(cluster)],
        "clusterDomain": cluster.network.dns_domain,
        "evictionHard": EVICTION,
        "registerWithTaints": [vars(taint) for taint in taints(group)],
    }
    return {"config": config, "flags": {"container-runtime-endpoint": f"unix://{paths.CONTAINERD_SOCKET}"}}


def kube_proxy(cluster: Cluster) -> dict[str, Any] | None:
    if not cluster.components.proxy_mode:
        return None
    flags = {"proxy-mode": cluster.components.proxy_mode}
    if cluster.network.kubenet:
        flags["cluster-cidr"] = cluster.network.pod_cidr
    return {"flags": flags}


def taints(group: Group) -> tuple[Taint, ...]:
    """As in kOps, a member that has taints of its own does not get the usual one."""
    if group.role == Role.CONTROL_PLANE and not group.taints:
        return (Taint(CONTROL_PLANE_LABEL, "", "NoSchedule"),)
    return group.taints


def node_labels(group: Group) -> dict[str, str]:
    if group.role == Role.CONTROL_PLANE:
        role = {CONTROL_PLANE_LABEL: "", "node.kubernetes.io/exclude-from-external-load-balancers": ""}
    else:
        role = {"node-role.kubernetes.io/node": ""}
    return {**role, "kops.k8s.io/instancegroup": group.name, **group.node_labels}
