"""The flags and config of each Kubernetes component. nodeup adds what only the machine knows."""

import json
from ipaddress import ip_network

from ...module_utils.common.contract import paths
from ...module_utils.common.contract.node_config import (
    KUBELET_SYSCTLS,
    ApiServerSettings,
    ComponentConfig,
    Document,
    Flags,
    KubeletConfig,
)
from ...module_utils.common.kube import kubeconfig_entries
from ..core import ports, references
from ..manifest.addons_spec import AUTHENTICATOR
from ..manifest.software_spec import Taint
from ..manifest.spec import Cluster, Group, Role
from .flows import internal_api_name

CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
API_SERVER_LABEL = "node-role.kubernetes.io/api-server"
TOKEN_WEBHOOK_FLAG = "authentication-token-webhook-config-file"
# It keeps pods off a node until Karpenter has given it its labels and taints.
UNREGISTERED = Taint("karpenter.sh/unregistered", "", "NoExecute")
SCHEDULER_CONFIG = "/var/lib/kube-scheduler/config.yaml"
READY_PATH = "/readyz"
HEALTH_PATHS = ("/healthz", "/livez", READY_PATH)
EVICTION = {
    "memory.available": "100Mi",
    "nodefs.available": "10%",
    "nodefs.inodesFree": "5%",
    "imagefs.available": "10%",
    "imagefs.inodesFree": "5%",
}
SHUTDOWN = {"shutdownGracePeriod": "30s", "shutdownGracePeriodCriticalPods": "10s"}
# kube-proxy sets each of these sysctls when it starts, unless the flag is 0.
_CONNTRACK_FLAGS = {
    "net.nf_conntrack_max": "conntrack-max-per-core",
    "net.netfilter.nf_conntrack_max": "conntrack-max-per-core",
    "net.netfilter.nf_conntrack_tcp_timeout_established": "conntrack-tcp-timeout-established",
    "net.netfilter.nf_conntrack_tcp_timeout_close_wait": "conntrack-tcp-timeout-close-wait",
}
_ROLE_LABELS = {
    Role.CONTROL_PLANE: (CONTROL_PLANE_LABEL, "node.kubernetes.io/exclude-from-external-load-balancers"),
    Role.API_SERVER: (API_SERVER_LABEL,),
}


def has_anonymous_health(cluster: Cluster) -> bool:
    return _opens_only_health(cluster) or cluster.components.api_server.get("anonymous-auth") == "true"


def _opens_only_health(cluster: Cluster) -> bool:
    """Tell whether anonymous calls can be limited to the health paths, by a file that 1.32 and later read."""
    # The API server refuses that file beside these flags.
    conflicting = ("anonymous-auth", "authentication-config", "oidc-")
    return cluster.software.minor >= 32 and not any(
        flag.startswith(conflicting) for flag in cluster.components.api_server
    )


def cluster_dns_address(cluster: Cluster) -> str:
    return cluster.components.dns.address or str(ip_network(cluster.network.service_cidr)[10])


def pod_dns_address(cluster: Cluster) -> str:
    cache = cluster.addons.chosen.get("kubeDNS.nodeLocalDNS")
    if cache is None:
        return cluster_dns_address(cluster)
    return str(cache.get("localIP", "fd00:90de:d95::1" if cluster.network.ipv6_only else "169.254.20.10"))


def api_server(cluster: Cluster, group: Group) -> ApiServerSettings:
    asked = cluster.components.api_server
    default_issuer = cluster.iam.issuer or ports.url(internal_api_name(cluster), ports.API)
    issuer = str(asked.get("service-account-issuer", default_issuer))
    flags: Flags = {
        "secure-port": str(ports.API),
        "allow-privileged": "true",
        "enable-aggregator-routing": "true",
        "profiling": "false",
        "kubelet-preferred-address-types": "InternalIP",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-username-headers": "X-Remote-User",
        "api-audiences": "kubernetes.svc.default",
        "service-cluster-ip-range": cluster.network.service_cidr,
        "service-node-port-range": "{}-{}".format(*cluster.components.node_ports),
    }
    # Without this, a server that is told to stop takes no calls for a minute while it waits for its watches to end.
    flags["shutdown-send-retry-after"] = "true"
    # It goes on answering until every kube-proxy has taken it out of the kubernetes Service. A lone server has the flag
    # too, or it would have to restart when it becomes the last one.
    flags["shutdown-delay-duration"] = "5s"
    if issuer.startswith("https://"):
        flags["service-account-jwks-uri"] = f"{issuer.rstrip('/')}/openid/v1/jwks"
    if cluster.network.ipv6_only:
        flags["bind-address"] = "::"
    files: dict[str, Document] = {}
    if _opens_only_health(cluster):
        files["authentication-config"] = {
            "apiVersion": f"apiserver.config.k8s.io/{'v1' if cluster.software.minor >= 34 else 'v1beta1'}",
            "kind": "AuthenticationConfiguration",
            "anonymous": {"enabled": True, "conditions": [{"path": path} for path in HEALTH_PATHS]},
        }
    else:
        flags["anonymous-auth"] = "false"
    flags.update(asked)
    # The first signs new tokens.
    flags["service-account-issuer"] = list(dict.fromkeys([issuer, *cluster.components.additional_issuers]))
    addresses = [references.private_address(node.name) for node in cluster.control_plane]
    settings: ApiServerSettings = {
        "flags": flags,
        "environment": cluster.components.api_server_environment,
        "config_files": files,
        "etcd_addresses": [paths.LOOPBACK] if group.role == Role.CONTROL_PLANE else addresses,
        "etcd_ports": {etcd.name: ports.ETCD[etcd.name].client for etcd in cluster.etcd},
    }
    if AUTHENTICATOR in cluster.addons.chosen:
        url = f"{ports.url(paths.LOOPBACK, ports.AUTHENTICATOR)}/authenticate"
        webhook = {"server": url, "certificate-authority": paths.TOKEN_WEBHOOK_CA}
        settings["config_files"][TOKEN_WEBHOOK_FLAG] = kubeconfig_entries("webhook", webhook, {})
        settings["token_webhook"] = True
    return settings


def controller_manager(cluster: Cluster) -> ComponentConfig:
    pods = "" if cluster.network.pods_in_vpc else cluster.network.pod_cidr
    flags: Flags = {
        "cluster-name": cluster.name,
        "service-cluster-ip-range": cluster.network.service_cidr,
        "configure-cloud-routes": "false",
        "use-service-account-credentials": "true",
        # The scheduler's own limits. At 20 calls a second, a new leader takes 5 s to start its controllers.
        "kube-api-qps": "50",
        "kube-api-burst": "100",
        **_serving(cluster.components.controller_manager),
    }
    if pods:
        flags.update({"allocate-node-cidrs": "true", "cluster-cidr": pods})
    return {"flags": {**flags, **cluster.components.controller_manager}}


def scheduler(cluster: Cluster) -> ComponentConfig:
    flags = {**_serving(cluster.components.scheduler), **cluster.components.scheduler}
    if cluster.components.scheduler_config:
        flags["config"] = SCHEDULER_CONFIG
    return {"flags": flags}


def scheduler_files(cluster: Cluster, group: Group) -> dict[str, str]:
    """Return the manifest's KubeSchedulerConfiguration, with the flags that the scheduler ignores beside one."""
    config = cluster.components.scheduler_config
    if not config or group.role != Role.CONTROL_PLANE:
        return {}
    flags = scheduler(cluster)["flags"]
    connection = {**(config.get("clientConnection") or {}), "kubeconfig": paths.kubeconfig("kube-scheduler")}
    for key, number in (("qps", float), ("burst", int)):
        if limit := flags.get(f"kube-api-{key}"):
            connection[key] = number(str(limit))
    config = {"enableProfiling": flags["profiling"] == "true", **config, "clientConnection": connection}
    return {SCHEDULER_CONFIG: json.dumps(config, indent=2) + "\n"}


def _serving(asked: Flags) -> Flags:
    """Only health checks need the port, unless the manifest opens the metrics for a scraper."""
    is_scraped = "/metrics" in asked.get("authorization-always-allow-paths", "")
    return {"profiling": "false"} if is_scraped else {"profiling": "false", "bind-address": paths.LOOPBACK}


def kubelet(cluster: Cluster, group: Group) -> KubeletConfig:
    """Return the kubelet's section. A flag wins over the same setting in the config."""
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
        "clusterDNS": [pod_dns_address(cluster)],
        "clusterDomain": cluster.network.dns_domain,
        "evictionHard": EVICTION,
        "registerWithTaints": [vars(taint) for taint in (*taints(group), *([UNREGISTERED] if group.node_pool else []))],
        # The kubelet's own 2 minutes are too few to start a container with a large image or volume.
        "runtimeRequestTimeout": "15m",
        "staticPodPath": paths.STATIC_PODS,
        "protectKernelDefaults": not sysctls_against_kubelet(group),
        **(SHUTDOWN if _shuts_down_gracefully(cluster, group) else {}),
        **group.host.kubelet.config,
    }
    if config.get("maxParallelImagePulls", 1) != 1:
        config["serializeImagePulls"] = False
    flags = {"container-runtime-endpoint": f"unix://{containerd_socket(group)}", **group.host.kubelet.flags}
    # The kubelet refuses the first without the second, which kOps always sets.
    if "system-cgroups" in flags:
        flags.setdefault("cgroup-root", "/")
    if cluster.addons.cloud_controller:
        flags["cloud-provider"] = "external"
    section: KubeletConfig = {"config": config, "flags": flags}
    if _runs_out_of_addresses(cluster):
        section["pods_by_addresses"] = True
    return section


def _sysctls(group: Group) -> dict[str, str]:
    settings = (line.partition("=") for line in group.host.sysctls)
    return {name.strip("- ").replace("/", "."): value.strip() for name, __, value in settings}


def sysctls_against_kubelet(group: Group) -> list[str]:
    """Return the manifest's sysctls that the kubelet needs another value of."""
    return [name for name, value in _sysctls(group).items() if KUBELET_SYSCTLS.get(name, value) != value]


def _shuts_down_gracefully(cluster: Cluster, group: Group) -> bool:
    """Tell whether the default applies. Under the VPC CNI, a graceful shutdown leaks network interfaces."""
    asked = group.host.kubelet
    gates = str(asked.flags.get("feature-gates", "")).split(",")
    has_gate = {"GracefulNodeShutdown=false", "AllBeta=false"}.isdisjoint(gates)
    return has_gate and cluster.network.plugin != "amazonvpc" and "shutdownGracePeriod" not in asked.config


def _runs_out_of_addresses(cluster: Cluster) -> bool:
    """Tell whether addresses limit a node's pods. With prefix delegation, each address stands for sixteen."""
    variables = cluster.addons.chosen.get("networking.amazonvpc", {}).get("env", [])
    has_prefixes = {"name": "ENABLE_PREFIX_DELEGATION", "value": "true"} in variables
    return cluster.network.plugin == "amazonvpc" and not has_prefixes


def containerd_socket(group: Group) -> str:
    return group.host.containerd.flags.get("address", paths.CONTAINERD_SOCKET)


def kube_proxy(cluster: Cluster, group: Group) -> ComponentConfig | None:
    if not cluster.components.proxy_mode:
        return None
    # Four times kube-proxy's own default, as in kOps. A full table drops new connections.
    flags: Flags = {"proxy-mode": cluster.components.proxy_mode, "conntrack-max-per-core": "131072"}
    if cluster.network.uses_pod_cidr:
        flags["cluster-cidr"] = cluster.network.pod_cidr
    if cluster.network.ipv6_only:
        flags["bind-address"] = "::"
    flags.update({_CONNTRACK_FLAGS[name]: "0" for name in _sysctls(group) if name in _CONNTRACK_FLAGS})
    return {"flags": {**flags, **cluster.components.kube_proxy}}


def taints(group: Group) -> tuple[Taint, ...]:
    """Return one taint for each key and effect. The group's own wins over the kubelet's and the role's."""
    of_role = [Taint(label, "", "NoSchedule") for label in _ROLE_LABELS.get(group.role, ())[:1]]
    every = (*of_role, *group.host.kubelet.taints, *group.taints)
    return tuple({(taint.key, taint.effect): taint for taint in every}.values())


def node_labels(group: Group) -> dict[str, str]:
    role = dict.fromkeys(_ROLE_LABELS.get(group.role, ("node-role.kubernetes.io/node",)), "")
    return {**role, "kops.k8s.io/instancegroup": group.name, **group.host.kubelet.labels, **group.node_labels}
