"""Find an etcd member's volume, format it only if it is blank, and mount it."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from ...common.errors import SlipwayError
from . import fstab
from .host import Host
from .packages import ensure_programs
from .selinux import label
from .status import FatalError

# blkid's exit status when it recognises nothing.
NO_SIGNATURE = 2
BLANK_PROBE_BYTES = 1 << 20
KVM_BUSES = ("virtio-", "scsi-0QEMU_QEMU_HARDDISK_")
KVM_SERIAL_LENGTH = 20
ETCD_OPTIONS = ("noatime",)
ETCD_UNITS = ("etcd-main.service", "etcd-events.service", "slipway-etcd.service")


def mount_point(volume_id: str) -> str:
    return f"/mnt/master-{volume_id}"


def ensure_mounted(host: Host, attach: Callable[[str, str], Path], volume_id: str, device_name: str) -> None:
    """Try once to mount the volume. `device_name` is empty where the cloud promises none."""
    if not is_mounted(host, mount_point(volume_id)):
        _mount(host, find_device(host, volume_id) or attach(volume_id, device_name), volume_id)
    device = find_device(host, volume_id) or (host.path(device_name) if device_name else None)
    if device is not None and device.exists():
        _grow(host, device, volume_id)
        # A new file system has no label, and systemd reads a file there.
        label(host, mount_point(volume_id), "var_lib_t")
        fstab.remember(host, mount_point(volume_id), str(device), ETCD_OPTIONS, before=ETCD_UNITS)


def _grow(host: Host, device: Path, volume_id: str) -> None:
    """Give the file system whatever the volume has gained."""
    with device.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
    if not host.is_done(f"size-of-{volume_id}", size):
        ensure_programs(host, {"resize2fs": "etcd's volumes"})
        host.run("resize2fs", str(device))
        host.mark_done(f"size-of-{volume_id}", size)


def _mount(host: Host, device: Path, volume_id: str) -> None:
    format_if_blank(host, device)
    host.path(mount_point(volume_id)).mkdir(parents=True, exist_ok=True)
    host.run("mount", "-o", ",".join(ETCD_OPTIONS), str(device), mount_point(volume_id))
    host.status.changed(f"mounted {volume_id}")


def is_mounted(host: Host, path: str) -> bool:
    mounts = (host.read("/proc/self/mountinfo") or b"").decode().splitlines()
    return any(line.split()[4] == path for line in mounts)


def find_device(host: Host, volume_id: str) -> Path | None:
    """Find a disk by its serial number, which is the volume's id: on NVMe without dashes, on KVM cut short."""
    for serial in sorted(host.path("/sys/block").glob("nvme*/device/serial")):
        if serial.read_text().strip() == volume_id.replace("-", ""):
            return host.path(f"/dev/{serial.parent.parent.name}")
    names = [f"{bus}{serial}" for bus in KVM_BUSES for serial in (volume_id, volume_id[:KVM_SERIAL_LENGTH])]
    links = (host.path(f"/dev/disk/by-id/{name}") for name in (*names, f"wwn-0x{volume_id.replace('-', '')}"))
    return next((link for link in links if link.exists()), None)


def format_if_blank(host: Host, device: Path, mkfs: tuple[str, ...] = ("mkfs.ext4", "-q")) -> None:
    # blkid gives the same status for a device that it cannot read, so prove that this one can be.
    try:
        with device.open("rb") as file:
            file.read(BLANK_PROBE_BYTES)
    except OSError as error:
        raise SlipwayError(f"{device} cannot be read: {error.strerror}") from error
    probe = host.run("blkid", "--probe", "--output", "export", str(device), accept=(0, NO_SIGNATURE))
    if probe.returncode == NO_SIGNATURE:
        ensure_programs(host, {mkfs[0]: "formatting a volume"})
        host.run(*mkfs, str(device))
        host.status.changed(f"formatted {device}")
    elif "USAGE=filesystem" not in probe.stdout.split():
        raise FatalError(f"{device} holds something other than a file system, and is left as it is. Check the volume.")
