from __future__ import annotations

import json
from typing import Any

from . import paths
from .host import Host
from .services import Service

CONFIG = "/etc/containerd/config.toml"
CNI_TEMPLATE = "/etc/containerd/config-cni.template"
CRI = 'plugins."io.containerd.grpc.v1.cri"'

# containerd fills in the node's pod range. With ptp, all pod traffic is routed, so Services need no bridge filtering.
KUBENET = {
    "cniVersion": "0.4.0",
    "name": "k8s-pod-network",
    "plugins": [
        {
            "type": "ptp",
            "ipam": {
                "type": "host-local",
                "dataDir": "/run/cni-ipam-state",
                "ranges": [[{"subnet": "{{.PodCIDR}}"}]],
                "routes": [{"dst": "0.0.0.0/0"}],
            },
        },
        {"type": "portmap", "capabilities": {"portMappings": True}},
    ],
}
USER_NAMESPACE = ("disable_cgroup", "disable_apparmor", "restrict_oom_score_adj", "disable_hugetlb_controller")


def containerd(host: Host, config: dict[str, Any]) -> Service:
    confined = host.in_user_namespace
    tables: dict[str, dict[str, Any]] = {
        "grpc": {"address": paths.CONTAINERD_SOCKET},
        CRI: {"sandbox_image": config["SandboxImage"], **dict.fromkeys(USER_NAMESPACE if confined else (), True)},
        f"{CRI}.containerd.runtimes.runc": {"runtime_type": "io.containerd.runc.v2"},
        f"{CRI}.containerd.runtimes.runc.options": {"SystemdCgroup": not confined, "BinaryName": f"{paths.BIN}/runc"},
    }
    if config["Network"]["kubenet"]:
        host.write(CNI_TEMPLATE, json.dumps(KUBENET, indent=2) + "\n")
        tables[f"{CRI}.cni"] = {"conf_template": CNI_TEMPLATE}
    # containerd 2 reads version 2 as well. JSON's strings and booleans are also TOML's.
    lines = ["version = 2"]
    for table, settings in tables.items():
        lines += ["", f"[{table}]", *(f"{key} = {json.dumps(value)}" for key, value in settings.items())]
    host.write(CONFIG, "\n".join(lines) + "\n")
    # KillMode: containers outlive a restart of containerd.
    supervision = ("Type=notify", "Restart=always", "RestartSec=2", "Delegate=yes", "KillMode=process")
    return Service(
        "containerd",
        "Container runtime",
        [f"{paths.BIN}/containerd", f"--config={CONFIG}"],
        inputs=(CONFIG,),
        settings=(*supervision, "TasksMax=infinity", "OOMScoreAdjust=-999"),
    )
