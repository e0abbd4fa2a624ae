"""Attach a member's etcd volume, format it only if it is blank, and mount it."""

from __future__ import annotations

import os
from pathlib import Path

from ..errors import SlipwayError
from ..instance.ec2 import Ec2
from .host import Host
from .status import FatalError

# blkid's exit status when it recognises nothing.
NO_SIGNATURE = 2
BLANK_PROBE_BYTES = 1 << 20


def mount_point(volume_id: str) -> str:
    return f"/mnt/master-{volume_id}"


def ensure_mounted(host: Host, ec2: Ec2, instance_id: str, volume_id: str, device_name: str) -> None:
    """One attempt. Until the last instance has let go of the volume, it raises."""
    if not is_mounted(host, mount_point(volume_id)):
        _mount(host, ec2, instance_id, volume_id, device_name)
    device = find_device(host, volume_id) or host.path(device_name)
    if device.exists():
        _grow(host, device, volume_id)


def _grow(host: Host, device: Path, volume_id: str) -> None:
    """Give the file system whatever the volume has gained."""
    with device.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
    if not host.is_done(f"size-of-{volume_id}", size):
        host.run("resize2fs", str(device))
        host.mark_done(f"size-of-{volume_id}", size)


def _mount(host: Host, ec2: Ec2, instance_id: str, volume_id: str, device_name: str) -> None:
    device = find_device(host, volume_id)
    if device is None:
        volume = next(ec2.find("DescribeVolumes", "volumeSet/item", "volume-id", [volume_id]), None)
        if volume is None:
            raise SlipwayError(f"EC2 has no volume {volume_id}. Run site.yml; without SSH, then replace this machine")
        holder = volume.findtext("attachmentSet/item/instanceId")
        if not holder:
            ec2.call("AttachVolume", {"VolumeId": volume_id, "InstanceId": instance_id, "Device": device_name})
        elif holder != instance_id:
            raise SlipwayError(f"{volume_id} is still attached to {holder}")
        # On Xen instances a volume has no serial number, and appears under the name that it was attached with.
        device = host.path(device_name)
        if holder != instance_id or not device.exists():
            raise SlipwayError(f"{volume_id} is attached, and its device has not appeared yet")
    format_if_blank(host, device)
    host.path(mount_point(volume_id)).mkdir(parents=True, exist_ok=True)
    host.run("mount", "-o", "noatime", str(device), mount_point(volume_id))
    host.status.changed(f"mounted {volume_id}")


def is_mounted(host: Host, path: str) -> bool:
    mounts = (host.read("/proc/self/mountinfo") or b"").decode().splitlines()
    return any(line.split()[4] == path for line in mounts)


def find_device(host: Host, volume_id: str) -> Path | None:
    """NVMe devices come in any order; the serial number is the volume's id without its dash."""
    for serial in sorted(host.path("/sys/block").glob("nvme*/device/serial")):
        if serial.read_text().strip() == volume_id.replace("-", ""):
            return host.path(f"/dev/{serial.parent.parent.name}")
    return None


def format_if_blank(host: Host, device: Path, mkfs: tuple[str, ...] = ("mkfs.ext4", "-q")) -> None:
    # blkid gives the same status for a device that it cannot read, so prove that this one can be.
    try:
        with device.open("rb") as file:
            file.read(BLANK_PROBE_BYTES)
    except OSError as error:
        raise SlipwayError(f"{device} cannot be read: {error.strerror}") from error
    probe = host.run("blkid", "--probe", "--output", "export", str(device), accept=(0, NO_SIGNATURE))
    if probe.returncode == NO_SIGNATURE:
        host.run(*mkfs, str(device))
        host.status.changed(f"formatted {device}")
    elif "USAGE=filesystem" not in probe.stdout.split():
        raise FatalError(f"{device} holds something other than a file system, and is left as it is. Check the volume.")
