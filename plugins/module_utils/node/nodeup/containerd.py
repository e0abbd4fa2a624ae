"""containerd's config, its registry mirrors, and its unit."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...common.contract import paths
from ...common.contract.node_config import ContainerdConfig, NodeConfig
from ...common.egress import Egress
from ...common.web import basic
from .boot import egress_of
from .egress import calling_out
from .host import Host, programs_folder
from .services import Service, command, ensure_absent, ensure_running
from .toml import set_path, toml_text
from .undo_log import keep_files

NAME = "containerd"
DROP_IN = f"{paths.UNITS}/{NAME}.service.d/slipway-egress.conf"
DOCKER_HUB = {"registry-1.docker.io": "docker.io"}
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


def start_containerd(host: Host, config: NodeConfig) -> None:
    spec = config["Containerd"]
    kubenet = config["Network"]["kubenet"]
    egress = egress_of(config)
    files = {paths.CNI_TEMPLATE: json.dumps(KUBENET, indent=2) + "\n"} if kubenet else {}
    if spec is not None:
        settings = _settings(spec, kubenet, host.in_user_namespace, egress)
        files[paths.CONTAINERD_CONFIG] = spec["override"] or toml_text(settings)
        files.update(_registry_files(spec["mirrors"], egress if spec.get("runs_hooks") else Egress()))
    elif host.path(paths.PULL_ENVIRONMENT).exists():
        files[DROP_IN] = f"[Service]\nEnvironmentFile={paths.PULL_ENVIRONMENT}\n"
    # The config may hold a registry's password.
    keep_files(host, NAME, {path: (text.encode(), 0o600) for path, text in files.items()})
    if spec is None:
        ensure_absent(host, NAME)
        _start_preinstalled(host)
        return
    # KillMode: containers outlive a restart of containerd.
    supervision = ("Type=notify", "Restart=always", "RestartSec=2", "Delegate=yes", "KillMode=process")
    service = Service(
        NAME,
        "Container runtime",
        command(NAME, {"config": paths.CONTAINERD_CONFIG, **spec["flags"]}),
        inputs=(paths.CONTAINERD_CONFIG, paths.MIRROR_CA) if egress.ca else (paths.CONTAINERD_CONFIG,),
        settings=(*supervision, "TasksMax=infinity", "OOMScoreAdjust=-999"),
    )
    ensure_running(host, [calling_out(host, service, paths.PULL_ENVIRONMENT)])


def _start_preinstalled(host: Host) -> None:
    unit = f"{NAME}.service"
    step = "containerd-egress"
    inputs = [host.read(path) for path in (paths.PULL_ENVIRONMENT, paths.MIRROR_CA)]
    had_any = host.path(f"{paths.STATE}/done/{step}").exists()
    if (any(inputs) or had_any) and not host.is_done(step, inputs):
        host.run("systemctl", "daemon-reload")
        host.run("systemctl", "try-restart", unit)
        host.mark_done(step, inputs)
    host.run("systemctl", "enable", "--now", unit)


def _settings(spec: ContainerdConfig, kubenet: bool, confined: bool, egress: Egress) -> dict[str, Any]:
    runtime, images, sandbox = PLUGINS[spec["config_version"]]
    runc = (runtime, "containerd", "runtimes", "runc")
    plugins: dict[tuple[str, ...], Any] = {
        (images, *sandbox): spec["sandbox_image"],
        (*runc, "runtime_type"): "io.containerd.runc.v2",
        (*runc, "options"): {"SystemdCgroup": not confined, "BinaryName": f"{programs_folder()}/runc"},
        **{(runtime, setting): True for setting in USER_NAMESPACE if confined},
    }
    if kubenet:
        plugins[runtime, "cni", "conf_template"] = paths.CNI_TEMPLATE
    if spec["selinux"]:
        plugins[runtime, "enable_selinux"] = True
    if spec["mirrors"]:
        plugins[images, "registry", "config_path"] = paths.REGISTRY_HOSTS
    for registry, login in egress.logins.items():
        user, _, password = login.partition(":")
        plugins[images, "registry", "configs", registry, "auth"] = {"username": user, "password": password}
    tree = {"version": spec["config_version"]}
    for path, value in plugins.items():
        set_path(tree, ("plugins", *path), value)
    for keys, value in spec["additions"]:
        set_path(tree, tuple(keys), value)
    return tree


def _registry_files(mirrors: Mapping[str, Sequence[str]], egress: Egress) -> dict[str, str]:
    """Return each registry's hosts.toml. ctr, which pulls hooks' images, gets its logins only from these files."""

    def header(url: str) -> dict[str, Any]:
        login = egress.login_for(url if "://" in url else f"https://{url}")
        return {"header": {"Authorization": basic(login)}} if login else {}

    def hosts(registry: str) -> dict[str, Any]:
        urls = mirrors.get(registry, mirrors.get("*", []))
        return {"host": {url: {"capabilities": ["pull", "resolve"], **header(url)} for url in urls}}

    files = {"_default" if registry == "*" else registry: hosts(registry) for registry in mirrors}
    for server in egress.logins:
        registry = DOCKER_HUB.get(server, server)
        files[registry] = {"server": f"https://{server}", **header(server), **hosts(registry)}
    return {f"{paths.REGISTRY_HOSTS}/{name}/hosts.toml": toml_text(content) for name, content in files.items()}
