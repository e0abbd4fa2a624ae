"""The operating system: packages, kernel settings, /etc/hosts and packet rules."""

from __future__ import annotations

import shlex
import shutil
from typing import Any

from .host import Host
from .services import Service
from .status import FatalError

# Program: its package, which has the same name under apt and dnf.
NEEDED_PROGRAMS = {"iptables": "iptables"}
MODULES = ("overlay", "nf_conntrack")
NETWORK_SYSCTLS = ("net.ipv4.ip_forward = 1",)
MACHINE_SYSCTLS = ("fs.inotify.max_user_instances = 8192", "fs.inotify.max_user_watches = 524288")
HOSTS_MARK = "# slipway"
RULES_SCRIPT = "/opt/kops/bin/packet-rules"


def prepare_system(host: Host, config: dict[str, Any]) -> None:
    lacking = [package for program, package in NEEDED_PROGRAMS.items() if not shutil.which(program)]
    if lacking:
        host.status.keep_trying(f"the packages {', '.join(lacking)}", lambda: _install(host, lacking))
    sysctls: tuple[str, ...] = NETWORK_SYSCTLS
    if not host.in_user_namespace:
        sysctls += MACHINE_SYSCTLS
        host.write("/etc/modules-load.d/slipway.conf", "\n".join(MODULES) + "\n")
        if not host.is_done("modules", MODULES):
            host.run("modprobe", "-a", *MODULES)
            host.mark_done("modules", MODULES)
    sysctls += tuple(config["Sysctls"])
    file = "/etc/sysctl.d/99-k8s-general.conf"
    host.write(file, "\n".join(sysctls) + "\n")
    if not host.is_done("sysctls", sysctls):
        # A user namespace may not set most of them.
        host.run("sysctl", "-p", file, accept=(0, 1, 255) if host.in_user_namespace else (0,))
        host.mark_done("sysctls", sysctls)


def _install(host: Host, packages: list[str]) -> None:
    if shutil.which("apt-get"):
        host.run("apt-get", "update")
        host.run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", *packages)
    elif shutil.which("dnf"):
        host.run("dnf", "install", "-y", *packages)
    else:
        raise FatalError(f"This image lacks {', '.join(packages)} and has neither apt nor dnf. Use another image.")
    host.status.changed(f"installed {', '.join(packages)}")


def write_hosts(host: Host, addresses: list[str], names: list[str]) -> None:
    lines = (host.read("/etc/hosts") or b"").decode().splitlines()
    ours = [f"{address} {' '.join(names)} {HOSTS_MARK}" for address in addresses]
    if [line for line in lines if line.endswith(HOSTS_MARK)] != ours:
        host.write("/etc/hosts", "\n".join([line for line in lines if not line.endswith(HOSTS_MARK)] + ours) + "\n")


def packet_rules(host: Host, network: dict[str, Any]) -> Service:
    """Two chains of our own, replaced whole: pods leave the cluster as their node, and ports are forwarded."""
    rules = []
    if network["kubenet"]:
        rules += [f"-A SLIPWAY-POSTROUTING -d {cidr} -j RETURN" for cidr in network["not_masqueraded"]]
        rules.append(f"-A SLIPWAY-POSTROUTING -s {network['pod_cidr']} -j MASQUERADE")
    for port, target in network["forwarded_ports"]:
        match = f"-p tcp --dport {port} -m addrtype --dst-type LOCAL"
        rules.append(f"-A SLIPWAY-PREROUTING {match} -j REDIRECT --to-ports {target}")
    hooks = ("PREROUTING", "POSTROUTING")
    table = "\n".join(["*nat", *(f":SLIPWAY-{hook} - [0:0]" for hook in hooks), *rules, "COMMIT"])
    lines = ["#!/bin/sh -e", f"echo {shlex.quote(table)} | iptables-restore --wait --noflush"]
    for hook in hooks:
        jump = f"{hook} -j SLIPWAY-{hook}"
        lines.append(f"iptables --wait -t nat -C {jump} 2>/dev/null || iptables --wait -t nat -A {jump}")
    host.write(RULES_SCRIPT, "\n".join(lines) + "\n", 0o755)
    settings = ("Type=oneshot", "RemainAfterExit=yes")
    return Service("slipway-packet-rules", "Masquerading and forwarded ports", [RULES_SCRIPT], settings=settings)
