"""The Kubernetes objects that a new cluster starts with: RBAC for the control plane, and CoreDNS."""

from ipaddress import ip_network
from typing import Any

from ...module_utils.common.contract import core_dns
from ...module_utils.common.contract.core_dns import DNS_DEPLOYMENT, DNS_LABELS
from ...module_utils.common.tags import ADMISSIONS_NAMESPACE, CONTROLLER_ROLE
from ..core import ports
from ..manifest.spec import Cluster, Dns, Role
from .assets import mirrored_image
from .components import CONTROL_PLANE_LABEL, cluster_dns_address, taints
from .flows import internal_api_name
from .rbac import READ, binding, grant, rule, service_account, user

Object = dict[str, Any]

KUBELET_CLIENT_USER = "kubelet-api"
CONTROLLER_USER = "system:slipway-controller"
NAMESPACE = core_dns.NAMESPACE

_HOST = "kubernetes.io/hostname"


def build_objects(cluster: Cluster, of_cloud: list[Object]) -> list[Object]:
    controller = [rule("", ["nodes"], [*READ, "patch", "delete"]), rule("", ["nodes/status"], ["patch"])]
    dns = [
        rule("", ["endpoints", "services", "pods", "namespaces"], READ),
        rule("discovery.k8s.io", ["endpointslices"], READ),
    ]
    dns_keeper = [
        {**rule("apps", ["deployments"], ["get", "patch"]), "resourceNames": [DNS_DEPLOYMENT]},
        rule("", ["pods"], ["list"]),
        rule("", ["pods/eviction"], ["create"]),
    ]
    dns_budget = {"maxUnavailable": 1, "selector": {"matchLabels": DNS_LABELS}}
    return [
        binding("slipway:kubelet-api", "system:kubelet-api-admin", user(KUBELET_CLIENT_USER)),
        *grant(CONTROLLER_ROLE, controller, user(CONTROLLER_USER)),
        *grant("slipway:dns", dns_keeper, user(CONTROLLER_USER), NAMESPACE),
        *of_cloud,
        *grant("system:coredns", dns, service_account(DNS_DEPLOYMENT, NAMESPACE)),
        _dns_object("v1", "ServiceAccount"),
        _dns_object("v1", "ConfigMap", data={"Corefile": _corefile(cluster)}),
        _dns_object("v1", "Service", "kube-dns", spec=_dns_service(cluster)),
        _dns_deployment(cluster),
        _dns_object("policy/v1", "PodDisruptionBudget", spec=dns_budget),
    ]


def admission_objects() -> list[Object]:
    """Return what lets the controller keep a Lease for each machine it admits, where identity tokens are not secret."""
    rules = [rule("coordination.k8s.io", ["leases"], ["create", "delete", "get", "list"])]
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": ADMISSIONS_NAMESPACE}},
        *grant(CONTROLLER_ROLE, rules, user(CONTROLLER_USER), ADMISSIONS_NAMESPACE),
    ]


def unpublished_names(cluster: Cluster) -> list[str]:
    """Return the API's names that CoreDNS must answer itself. Pods look one up, as the issuer of their tokens."""
    dns = cluster.components.dns
    # Only the network's own resolver is sure to see a private zone.
    is_published = cluster.dns == Dns.PUBLIC or (cluster.dns == Dns.PRIVATE and not dns.upstreams)
    name = internal_api_name(cluster)
    is_users = dns.corefile or name in (domain.lower().rstrip(".") for domain in dns.stub_domains)
    return [] if is_published or is_users else [name]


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
    # The API's own Service has the same port and certificate, and an address that never changes.
    api = ip_network(cluster.network.service_cidr)[1]
    own = [corefile_zone(name, [f"hosts {{\n        {api} {name}\n    }}"]) for name in unpublished_names(cluster)]
    return dns.corefile or "".join([_zone(".", dns.upstreams or ("/etc/resolv.conf",), plugins), *stubs, *own])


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
        "readinessProbe": {
            "httpGet": {"path": "/ready", "port": ports.COREDNS_READY},
            "periodSeconds": 1,
            "failureThreshold": 6,
        },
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
    # Preferences, so that no pod waits during a drain or on a single worker. The bootstrap controller moves a pod once
    # there is a better place. The scheduler does not spread over nodes without a zone, but does keep pods apart there.
    apart = {"weight": 100, "podAffinityTerm": {"topologyKey": _HOST, "labelSelector": {"matchLabels": DNS_LABELS}}}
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
        "affinity": dns.affinity or {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [apart]}},
        "topologySpreadConstraints": [
            {
                "maxSkew": 1,
                "topologyKey": key,
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": DNS_LABELS},
            }
            for key in ("topology.kubernetes.io/zone", _HOST)
        ],
        "containers": [container],
        "volumes": [{"name": "config", "configMap": {"name": DNS_DEPLOYMENT}}],
    }
    spec = {
        "replicas": dns.replicas or core_dns.LEAST_REPLICAS,
        "selector": {"matchLabels": DNS_LABELS},
        "template": {"metadata": {"labels": DNS_LABELS, "annotations": dns.annotations}, "spec": pod},
    }
    deployment = _dns_object("apps/v1", "Deployment", spec=spec)
    if not dns.replicas:
        deployment["metadata"]["annotations"] = {core_dns.GROWS: "true"}
    return deployment
