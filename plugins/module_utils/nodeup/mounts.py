"""volumeMounts: format a device only if it is blank, and mount it now and at every boot."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from ..errors import SlipwayError
from .host import Host
from .ledger import keep_ledger
from .volumes import format_if_blank, is_mounted

FSTAB = "/etc/fstab"
MARK = "x-slipway"
# With nofail, a machine whose instance store was wiped still boots, and nodeup then formats it again.
AT_BOOT = ("nofail", "x-systemd.device-timeout=15", "x-systemd.before=containerd.service", MARK)


def ensure_mounts(host: Host, mounts: list[dict[str, Any]]) -> None:
    keep_ledger(host, "mounts", [mount["path"] for mount in mounts], lambda _: None, lambda path, _: _drop(host, path))
    # A folder is mounted before what is inside it.
    for mount in sorted(mounts, key=lambda mount: str(mount["path"])):
        host.status.keep_trying(f"the volume for {mount['path']}", partial(_mount, host, mount))


def _mount(host: Host, mount: dict[str, Any]) -> None:
    path, options = mount["path"], mount["mount_options"]
    was_mounted = is_mounted(host, _escaped(path))
    if not was_mounted:
        device = _device(host, mount)
        format_if_blank(host, host.path(device), (f"mkfs.{mount['filesystem']}", "-q", *mount["format_options"]))
        host.path(path).mkdir(parents=True, exist_ok=True)
        host.run("mount", "-o", ",".join(options or ["defaults"]), device, path)
        host.status.changed(f"mounted {path}")
    elif _entry(host, path) and not host.is_done(_step(path), options):
        host.run("mount", "-o", ",".join(["remount", *options]), path)
    host.mark_done(_step(path), options)
    # NVMe devices may be numbered another way at the next boot.
    source = host.run("findmnt", "--noheadings", "--output=SOURCE", "--mountpoint", path).stdout.split()[-1]
    uuid = host.run("blkid", "--probe", "--match-tag=UUID", "--output=value", source).stdout.strip()
    _record(host, path, [f"UUID={uuid} {_escaped(path)} auto {','.join([*options, *AT_BOOT])} 0 0"])


def _device(host: Host, mount: dict[str, Any]) -> str:
    known = [line.split()[0].replace("UUID=", "/dev/disk/by-uuid/") for line in _entry(host, mount["path"])]
    device = next((name for name in (*known, mount["device"]) if host.path(name).exists()), None)
    if device is None:
        raise SlipwayError(f"{mount['device']} has not appeared; on Nitro instances, volumes are /dev/nvme<n>n1")
    if places := host.run("lsblk", "--noheadings", "--output=MOUNTPOINT", device).stdout.split():
        raise SlipwayError(f"{device} is in use at {places[0]}; name another device")
    return str(device)


def _drop(host: Host, path: str) -> None:
    """The data stays on the device."""
    _record(host, path, [])
    if is_mounted(host, _escaped(path)):
        host.run("umount", "--lazy", path)
        host.status.changed(f"unmounted {path}")


def _lines(host: Host) -> list[str]:
    return (host.read(FSTAB) or b"").decode().splitlines()


def _entry(host: Host, path: str) -> list[str]:
    return [line for line in _lines(host) if MARK in line and line.split()[1:2] == [_escaped(path)]]


def _record(host: Host, path: str, entry: list[str]) -> None:
    former = _entry(host, path)
    if former != entry:
        host.write(FSTAB, "".join(f"{line}\n" for line in [*(x for x in _lines(host) if x not in former), *entry]))


def _escaped(path: str) -> str:
    return re.sub(r"[ \\]", lambda found: f"\\{ord(found[0]):03o}", path)


def _step(path: str) -> str:
    return "mount" + path.replace("/", "-")
