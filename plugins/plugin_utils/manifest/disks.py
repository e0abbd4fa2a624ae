"""Volumes: a machine's root disk, its extra volumes, and etcd's."""

from .section import Section
from .spec import Disk, Volume

BOOT_TYPES = ("gp2", "gp3", "io1", "io2", "standard")
DISK_TYPES = (*BOOT_TYPES, "st1", "sc1")
LEAST_GIB = {"io1": 4, "io2": 4, "st1": 125, "sc1": 125}
LEAST_IOPS = {"gp3": 3000, "io1": 100, "io2": 100}
MOST_IOPS_PER_GIB = {"gp3": 500, "io1": 50, "io2": 1000}
LEAST_THROUGHPUT = 125
IOPS_PER_THROUGHPUT = 4


def read_root_disk(group: Section, default_size: int) -> Disk:
    encrypted = group.get("rootVolumeEncryption", True)
    return read_disk(group, "rootVolume", default_size, encrypted, "rootVolumeEncryptionKey", BOOT_TYPES)


def read_volumes(group: Section) -> tuple[Volume, ...]:
    volumes: dict[str, Volume] = {}
    for entry in group.children("volumes"):
        entry.required("device", "Name the device, such as /dev/xvdd.")
        entry.required("size", "Give it in GiB.")
        device = entry.matching("device", r"(/dev/)?\w+", "a device's name, such as /dev/xvdd")
        disk = read_disk(entry, "", 0, entry.get("encrypted", True), "key")
        if device in volumes:
            entry.error("device", "duplicate", f"Another volume is {device}. Give each its own device.")
        elif device:
            volumes[device] = Volume(device, disk, outlives_instance=not entry.get("deleteOnTermination", True))
    return tuple(volumes.values())


def read_plain_disk(section: Section, default_size: int) -> Disk:
    """Read a volume on a cloud where each site names its own volume types."""
    size = section.get("volumeSize") or default_size
    if size < 1:
        section.error("volumeSize", "value", f"A volume has at least 1 GiB, not {size}. Raise it.")
    return Disk(size, section.text("volumeType"), None, None, encrypted=False, kms_key="")


def read_disk(
    section: Section, prefix: str, default_size: int, encrypted: bool, key: str, types: tuple[str, ...] = DISK_TYPES
) -> Disk:
    """Read a volume from <prefix>Size, <prefix>Type and so on. As in kOps, a zero asks for the default."""
    type_key, size_key, iops_key, throughput_key = (
        f"{prefix}{name.title()}" if prefix else name for name in ("type", "size", "iops", "throughput")
    )
    kind = section.one_of(type_key, types, "gp3")
    size = section.get(size_key) or default_size
    iops = max(section.get(iops_key, 0), LEAST_IOPS[kind]) if kind in LEAST_IOPS else None
    throughput = max(section.get(throughput_key, 0), LEAST_THROUGHPUT) if kind == "gp3" else None
    if size and size < (least := LEAST_GIB.get(kind, 1)):
        section.error(size_key, "value", f"A {kind} volume has at least {least} GiB, not {size}. Raise it.")
    elif size and iops and iops > (most := max(size * MOST_IOPS_PER_GIB[kind], LEAST_IOPS[kind])):
        section.error(iops_key, "value", f"{size} GiB of {kind} take at most {most} IOPS. Lower this, or add space.")
    if iops and throughput and throughput * IOPS_PER_THROUGHPUT > iops:
        message = f"{throughput} MiB/s need {throughput * IOPS_PER_THROUGHPUT} IOPS. Lower this, or raise {iops_key}."
        section.error(throughput_key, "value", message)
    for name, value in ((iops_key, iops), (throughput_key, throughput)):
        if value is None and section.get(name):
            section.warning(name, "no-effect", f"A {kind} volume has no such setting, so this has no effect.")
    if section.text(key) and not encrypted:
        section.warning(key, "no-effect", "The volume is not encrypted, so the key is not used.")
    return Disk(size, kind, iops, throughput, encrypted, section.text(key) if encrypted else "")
