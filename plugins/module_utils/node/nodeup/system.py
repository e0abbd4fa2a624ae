"""The operating system: kernel settings, /etc/hosts and packet rules."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from functools import partial

from ...common.contract import paths
from ...common.contract.node_config import NetworkConfig, NodeConfig
from .host import Host
from .services import Service
from .undo_log import track_changes

MODULES = ("overlay", "nf_conntrack", "br_netfilter")
NETWORK_SYSCTLS = ("net.ipv4.ip_forward = 1",)
IPV6_SYSCTLS = ("net.ipv6.conf.all.forwarding = 1",)
MACHINE_SYSCTLS = (
    "fs.inotify.max_user_instances = 8192",
    "fs.inotify.max_user_watches = 524288",
    "vm.max_map_count = 1048576",
    # The kubelet sets these itself; with protectKernelDefaults, it refuses to start without them.
    "vm.overcommit_memory = 1",
    "kernel.panic = 10",
    "kernel.panic_on_oops = 1",
)
HOSTS_MARK = "# slipway"
RULES_SCRIPT = "/opt/kops/bin/packet-rules"


def set_up_kernel(host: Host, config: NodeConfig) -> None:
    sysctls = list(NETWORK_SYSCTLS)
    if config["Network"]["ipv6_only"]:
        sysctls += IPV6_SYSCTLS
    if not host.in_user_namespace:
        sysctls += MACHINE_SYSCTLS
        host.write("/etc/modules-load.d/slipway.conf", "\n".join(MODULES) + "\n")
        if not host.is_done("modules", MODULES):
            host.run("modprobe", "-a", *MODULES)
            host.mark_done("modules", MODULES)
    sysctls += config["Sysctls"]
    names = {line.partition("=")[0].strip("- ") for line in config["Sysctls"]}
    track_changes(host, "sysctls", names, partial(_sysctl_value, host), partial(_put_sysctl_back, host))
    host.write(paths.SYSCTLS, "\n".join(sysctls) + "\n")
    if not host.is_done("sysctls", sysctls):
        # A user namespace may not set most of them.
        host.run("sysctl", "-p", paths.SYSCTLS, accept=(0, 1, 255) if host.in_user_namespace else (0,))
        host.mark_done("sysctls", sysctls)


def _sysctl_value(host: Host, name: str) -> str | None:
    done = host.run("sysctl", "--values", name, accept=(0, 1, 255))
    return None if done.returncode else done.stdout.strip()


def _put_sysctl_back(host: Host, name: str, value: str | None) -> None:
    """Restore a sysctl if the kernel allows it. Some can only be raised until the next boot."""
    if value is not None:
        host.run("sysctl", "--write", f"{name}={value}", accept=(0, 1, 255))


def write_hosts(
    host: Host, addresses: Sequence[str], names: list[str], more: Mapping[str, Sequence[str]] | None = None
) -> None:
    lines = (host.read("/etc/hosts") or b"").decode().splitlines()
    ours = [f"{address} {' '.join(names)} {HOSTS_MARK}" for address in addresses]
    ours += [f"{address} {name} {HOSTS_MARK}" for name, listed in (more or {}).items() for address in listed]
    if [line for line in lines if line.endswith(HOSTS_MARK)] != ours:
        host.write("/etc/hosts", "\n".join([line for line in lines if not line.endswith(HOSTS_MARK)] + ours) + "\n")


def packet_rules(host: Host, network: NetworkConfig) -> Service:
    """Return the unit that fills two iptables chains: one masquerades pods' traffic, and one forwards ports."""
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
