"""Where things are on a node. Where kOps has the same file, it is in kOps' place."""

import re

LOOPBACK = "127.0.0.1"

UNIT = "slipway-nodeup.service"
UNITS = "/etc/systemd/system"
BIN = "/usr/local/bin"
# Takes its place where /usr is read-only, as on Flatcar.
OTHER_BIN = "/opt/bin"
# And this takes the place of the volume plugins' folder below /usr.
OTHER_VOLUME_PLUGINS = "/var/lib/kubelet/volumeplugins"
CNI_BIN = "/opt/cni/bin"

HOME = "/opt/kops"
KUBE_ENV = "/opt/kops/conf/kube_env.yaml"
NODE_CONFIG = "/opt/kops/conf/nodeupconfig.yaml"
PROGRAM = "/opt/kops/bin/nodeup"
LAUNCHER = "/opt/kops/launcher"
# Only on an image whose own Python cannot run nodeup.
PYTHON_HOME = "/opt/kops/python"
PYTHON = f"{PYTHON_HOME}/bin/python3"

STATE = "/var/lib/slipway"
STATUS = f"{STATE}/status.json"
# nodeup holds it while it runs.
LOCK = f"{STATE}/lock"
IN_SERVICE = f"{STATE}/in-service"
# Why nodeup has gone back to its last good config, and the operator's request that it do so.
UNDONE = f"{STATE}/undone.json"
UNDO_REQUEST = f"{STATE}/undo-request.json"
# Prints the node's report.
REPORTER = f"{STATE}/report"
# What the machine needs to tell of a fault of its disk.
RUNTIME = "/run/slipway"
# The report is made every minute, which is too often to ask the metadata service.
MACHINE = f"{STATE}/machine.json"
ADD_ONS = f"{STATE}/addons"
# The key that NVIDIA signs its packages with.
NVIDIA_KEY = f"{ADD_ONS}/nvidia.asc"
NVIDIA_PACKAGES = "https://nvidia.github.io/libnvidia-container"
STORE_COPY = f"{STATE}/store"
# The paths of the files in that copy which a role hands over, in JSON.
HANDED = f"{STATE}/handed.json"

# On OpenStack, a control-plane node's application credential.
CLOUD_CREDENTIAL = "/etc/slipway/openstack-credential.json"

EGRESS = "/etc/slipway/egress"
PROXY_ENVIRONMENT = f"{EGRESS}/proxy.env"
PULL_ENVIRONMENT = f"{EGRESS}/pull.env"
MIRROR_CA = f"{EGRESS}/certs/mirrors.crt"

PKI = "/srv/kubernetes"
CA = f"{PKI}/ca.crt"
API_SERVER = f"{PKI}/kube-apiserver"
# What the API server and the token webhook beside it trust each other by. Only root can enter the outer folder.
TOKEN_WEBHOOK = f"{PKI}/token-webhook/pair"
TOKEN_WEBHOOK_CA = f"{API_SERVER}/token-webhook-ca.pem"
CONTROLLER_MANAGER = f"{PKI}/kube-controller-manager"
SCHEDULER = f"{PKI}/kube-scheduler"
CONTROLLER = "/etc/kubernetes/kops-controller"
CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
CONTAINERD_CONFIG = "/etc/containerd/config.toml"
CNI_TEMPLATE = "/etc/containerd/config-cni.template"
REGISTRY_HOSTS = "/etc/containerd/certs.d"
KUBELET_CONFIG = "/var/lib/kubelet/kubelet.conf"
STATIC_PODS = "/etc/kubernetes/manifests"
SYSCTLS = "/etc/sysctl.d/99-k8s-general.conf"

_COMPONENTS = "kubelet|kube-(proxy|apiserver|controller-manager|scheduler)"
OWN_UNITS = rf"({_COMPONENTS}|containerd|etcd-(main|events)|kops-controller|slipway-.*)\.(service|timer)"
_OWN_FILES = (
    *(KUBE_ENV, NODE_CONFIG, PROGRAM, CA, CONTAINERD_CONFIG, CNI_TEMPLATE, KUBELET_CONFIG, SYSCTLS),
    CLOUD_CREDENTIAL,
    rf"({STATE}|{EGRESS}|{LAUNCHER}|{PYTHON_HOME}|{CONTROLLER}|{PKI}/etcd-(main|events))(/.*)?",
    rf"{PKI}/(admin|kubelet(-server)?|kube-proxy|kube-[\w-]+/(ca|client|server|service-account))\.(crt|key)",
    rf"/var/lib/({_COMPONENTS})/kubeconfig",
    rf"{UNITS}/{OWN_UNITS}",
)


def kubeconfig(component: str) -> str:
    return f"/var/lib/{component}/kubeconfig"


def is_own_unit(unit: str) -> bool:
    return re.fullmatch(OWN_UNITS, unit) is not None


def is_own_file(path: str) -> bool:
    return re.fullmatch("|".join(_OWN_FILES), path) is not None
