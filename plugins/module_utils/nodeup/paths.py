"""Where things are on a node. Where kOps has the same file, it is in kOps' place."""

from __future__ import annotations

LOOPBACK = "127.0.0.1"

UNIT = "slipway-nodeup.service"
UNITS = "/etc/systemd/system"
BIN = "/usr/local/bin"
CNI_BIN = "/opt/cni/bin"

KUBE_ENV = "/opt/kops/conf/kube_env.yaml"
NODE_CONFIG = "/opt/kops/conf/nodeupconfig.yaml"
PROGRAM = "/opt/kops/bin/nodeup"
LAUNCHER = "/opt/kops/launcher"

STATE = "/var/lib/slipway"
STATUS = f"{STATE}/status.json"
IN_SERVICE = f"{STATE}/in-service"
STORE_COPY = f"{STATE}/store"

PKI = "/srv/kubernetes"
CA = f"{PKI}/ca.crt"
API_SERVER = f"{PKI}/kube-apiserver"
CONTROLLER_MANAGER = f"{PKI}/kube-controller-manager"
SCHEDULER = f"{PKI}/kube-scheduler"
CONTROLLER = "/etc/kubernetes/kops-controller"
CONTAINERD_SOCKET = "/run/containerd/containerd.sock"


def kubeconfig(component: str) -> str:
    return f"/var/lib/{component}/kubeconfig"
