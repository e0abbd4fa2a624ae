"""containerd's config, its registry mirrors, and its unit."""

from __future__ import annotations

import json
from typing import Any

from . import paths
from .host import Host
from .ledger import keep_files
from .services import Service, command, ensure_absent, ensure_running
from .toml import set_path, toml_text

NAME = "containerd"
# By the config's version: the plugins that run containers and that pull images, and where the sandbox image goes.
PLUGINS = {
    2: ("io.containerd.grpc.v1.cri", "io.containerd.grpc.v1.cri", ("sandbox_image",)),
    3: ("io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images", ("pinned_images", "sandbox")),
}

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


def start_containerd(host: Host, config: dict[str, Any]) -> None:
    spec, kubenet = config["Containerd"], config["Network"]["kubenet"]
    files = {paths.CNI_TEMPLATE: json.dumps(KUBENET, indent=2) + "\n"} if kubenet else {}
    if spec is not None:
        files[paths.CONTAINERD_CONFIG] = spec["override"] or toml_text(_settings(spec, kubenet, host.in_user_namespace))
        files.update(_mirror_files(spec["mirrors"]))
    # The config may hold a registry's password.
    keep_files(host, NAME, {path: (text.encode(), 0o600) for path, text in files.items()})
    if spec is None:
        ensure_absent(host, NAME)
        host.run("systemctl", "enable", "--now", f"{NAME}.service")
        return
    # KillMode: containers outlive a restart of containerd.
    supervision = ("Type=notify", "Restart=always", "RestartSec=2", "Delegate=yes", "KillMode=process")
    service = Service(
        NAME,
        "Container runtime",
        command(NAME, {"config": paths.CONTAINERD_CONFIG, **spec["flags"]}),
        inputs=(paths.CONTAINERD_CONFIG,),
        settings=(*supervision, "TasksMax=infinity", "OOMScoreAdjust=-999"),
    )
    ensure_running(host, [service])


def _settings(spec: dict[str, Any], kubenet: bool, confined: bool) -> dict[str, Any]:
    runtime, images, sandbox = PLUGINS[spec["config_version"]]
    runc = (runtime, "containerd", "runtimes", "runc")
    plugins: dict[tuple[str, ...], Any] = {
        (images, *sandbox): spec["sandbox_image"],
        (*runc, "runtime_type"): "io.containerd.runc.v2",
        (*runc, "options"): {"SystemdCgroup": not confined, "BinaryName": f"{paths.BIN}/runc"},
        **{(runtime, setting): True for setting in USER_NAMESPACE if confined},
    }
    if kubenet:
        plugins[runtime, "cni", "conf_template"] = paths.CNI_TEMPLATE
    if spec["selinux"]:
        plugins[runtime, "enable_selinux"] = True
    if spec["mirrors"]:
        plugins[images, "registry", "config_path"] = paths.REGISTRY_HOSTS
    tree = {"version": spec["config_version"]}
    for path, value in plugins.items():
        set_path(tree, ("plugins", *path), value)
    for path, value in spec["additions"]:
        set_path(tree, tuple(path), value)
    return tree


def _mirror_files(mirrors: dict[str, list[str]]) -> dict[str, str]:
    return {
        f"{paths.REGISTRY_HOSTS}/{'_default' if registry == '*' else registry}/hosts.toml": toml_text(
            {"host": {url: {"capabilities": ["pull", "resolve"]} for url in urls}}
        )
        for registry, urls in mirrors.items()
    }
