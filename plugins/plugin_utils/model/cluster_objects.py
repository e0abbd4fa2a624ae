"""The Kubernetes objects that a new cluster starts with: RBAC for the control plane, and CoreDNS."""

from typing import Any

from ...module_utils.common.tags import ADMISSIONS_NAMESPACE
from ..core import ports
from ..manifest.spec import Cluster, Role
from .assets import mirrored_image
from .components import CONTROL_PLANE_LABEL, cluster_dns_address, taints

Object = dict[str, Any]

KUBELET_CLIENT_USER = "kubelet-api"
CONTROLLER_USER = "system:slipway-controller"
NAMESPACE = "kube-system"
DNS_LABELS = {"k8s-app": "kube-dns"}
DNS_DEPLOYMENT = "coredns"

_RBAC = "rbac.authorization.k8s.io"
_READ = ["get", "list", "watch"]


def build_objects(cluster: Cluster, of_cloud: list[Object]) -> list[Object]:
    controller = [_rule("", ["nodes"], [*_READ, "patch", "delete"]), _rule("", ["nodes/status"], ["patch"])]
    dns = [
        _rule("", ["endpoints", "services", "pods", "namespaces"], _READ),
        _rule("discovery.k8s.io", ["endpointslices"], _READ),
    ]
    dns_account = {"kind": "ServiceAccount", "name": DNS_DEPLOYMENT, "namespace": NAMESPACE}
    dns_budget = {"maxUnavailable": 1, "selector": {"matchLabels": DNS_LABELS}}
    return [
        _binding("slipway:kubelet-api", "system:kubelet-api-admin", _user(KUBELET_CLIENT_USER)),
        _role("slipway:controller", controller),
        _binding("slipway:controller", "slipway:controller", _user(CONTROLLER_USER)),
        *of_cloud,
        _role("system:coredns", dns),
        _binding("system:coredns", "system:coredns", dns_account),
        _dns_object("v1", "ServiceAccount"),
        _dns_object("v1", "ConfigMap", data={"Corefile": _corefile(cluster)}),
        _dns_object("v1", "Service", "kube-dns", spec=_dns_service(cluster)),
        _dns_object("apps/v1", "Deployment", spec=_dns_deployment(cluster)),
        _dns_object("policy/v1", "PodDisruptionBudget", spec=dns_budget),
    ]


def admission_objects() -> list[Object]:
    """Return what lets the controller keep a Lease for each machine it admits, where identity tokens are not secret."""
    name = "slipway:controller"
    inside = {"metadata": {"name": name, "namespace": ADMISSIONS_NAMESPACE}}
    role = {"apiGroup": _RBAC, "kind": "Role", "name": name}
    rules = [_rule("coordination.k8s.io", ["leases"], ["create", "delete", "get", "list"])]
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": ADMISSIONS_NAMESPACE}},
        {**_role(name, rules), **inside, "kind": "Role"},
        {**_binding(name, name, _user(CONTROLLER_USER)), **inside, "kind": "RoleBinding", "roleRef": role},
    ]


def _rule(group: str, resources: list[str], verbs: list[str]) -> Object:
    return {"apiGroups": [group], "resources": resources, "verbs": verbs}


def _user(name: str) -> Object:
    return {"apiGroup": _RBAC, "kind": "User", "name": name}


def _role(name: str, rules: list[Object]) -> Object:
    return {"apiVersion": f"{_RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules}


def _binding(name: str, role: str, subject: Object) -> Object:
    return {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": name},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [subject],
    }


def _dns_object(version: str, kind: str, name: str = DNS_DEPLOYMENT, **body: Object) -> Object:
    metadata = {"name": name, "namespace": NAMESPACE, "labels": DNS_LABELS}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}


def _corefile(cluster: Cluster) -> str:
    dns = cluster.components.dns
    plugins = [
        f"health :{ports.COREDNS_HEALTH} {{\n        lameduck 5s\n    }}",
        f"ready :{ports.COREDNS_READY}",
        f"kubernetes {dns.domain or cluster.network.dns_domain} in-addr.arpa ip6.arpa {{\n"
        "        pods insecure\n        fallthrough in-addr.arpa ip6.arpa\n    }",
        f"prometheus :{ports.COREDNS_METRICS}",
        "loop",
        "reload",
        "loadbalance",
    ]
    stubs = [_zone(domain, servers, []) for domain, servers in sorted(dns.stub_domains.items())]
    return dns.corefile or "".join([_zone(".", dns.upstreams or ("/etc/resolv.conf",), plugins), *stubs])


def _zone(name: str, servers: tuple[str, ...], more: list[str]) -> str:
    return corefile_zone(name, ["errors", f"forward . {' '.join(servers)}", "cache 30", *more])


def corefile_zone(name: str, plugins: list[str]) -> str:
    return f"{name}:{ports.DNS} {{\n" + "".join(f"    {plugin}\n" for plugin in plugins) + "}\n"


_DNS_PORTS = (("dns", ports.DNS, "UDP"), ("dns-tcp", ports.DNS, "TCP"), ("metrics", ports.COREDNS_METRICS, "TCP"))


def _dns_service(cluster: Cluster) -> Object:
    listed = [{"name": name, "port": port, "protocol": protocol} for name, port, protocol in _DNS_PORTS]
    return {"selector": DNS_LABELS, "clusterIP": cluster_dns_address(cluster), "ports": listed}


def _dns_deployment(cluster: Cluster) -> Object:
    dns = cluster.components.dns
    container = {
        "name": "coredns",
        "image": mirrored_image(cluster.software, cluster.software.coredns_image),
        "args": ["-conf", "/etc/coredns/Corefile"],
        "ports": [{"name": name, "containerPort": port, "protocol": protocol} for name, port, protocol in _DNS_PORTS],
        "resources": dns.resources,
        "volumeMounts": [{"name": "config", "mountPath": "/etc/coredns", "readOnly": True}],
        "livenessProbe": {"httpGet": {"path": "/health", "port": ports.COREDNS_HEALTH}, "initialDelaySeconds": 60},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": ports.COREDNS_READY}, "periodSeconds": 2},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            # The image's program carries this capability, and does not start without it.
            "capabilities": {"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]},
        },
    }
    tolerated = ["CriticalAddonsOnly"]
    if not any(group.min_size and not taints(group) for group in cluster.groups_of(Role.NODE)):
        tolerated.append(CONTROL_PLANE_LABEL)
    pod = {
        "serviceAccountName": DNS_DEPLOYMENT,
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65532,
            "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": str(ports.DNS)}],
        },
        "tolerations": dns.tolerations or [{"key": key, "operator": "Exists"} for key in tolerated],
        **({"affinity": dns.affinity} if dns.affinity else {}),
        "topologySpreadConstraints": [
            {
                "maxSkew": 1,
                "topologyKey": key,
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": DNS_LABELS},
            }
            for key in ("topology.kubernetes.io/zone", "kubernetes.io/hostname")
        ],
        "containers": [container],
        "volumes": [{"name": "config", "configMap": {"name": DNS_DEPLOYMENT}}],
    }
    return {
        "replicas": dns.replicas,
        "selector": {"matchLabels": DNS_LABELS},
        "template": {"metadata": {"labels": DNS_LABELS, "annotations": dns.annotations}, "spec": pod},
    }
