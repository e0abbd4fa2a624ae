"""Finding and formatting an etcd volume. Lab hosts have no block devices, so files stand in for them."""

import re
import subprocess
from functools import partial
from xml.etree import ElementTree

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.aws.nodeup import attach_ebs_volume
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.openstack.nodeup import OnOpenStack
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup import volumes
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.host import Host
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.mounts import ensure_mounts

VOLUME, INSTANCE = "vol-0123456789abcdef0", "i-1"
CINDER_VOLUME = "5f0c1a2b-3d4e-4f50-8162-738495a6b7c8"


@pytest.fixture(autouse=True)
def system_programs(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/sbin:/sbin:/usr/bin:/bin")


class NoMounting(Host):
    """Runs blkid and mkfs for real, and only notes a mount."""

    mounted = None

    def run(self, *command, **options):
        if command[0] == "mount":
            self.mounted = command[-2:]
            return None
        return super().run(*command, **options)


class Ec2:
    def __init__(self, holder=""):
        self.holder, self.calls = holder, []

    def find(self, *_):
        yield ElementTree.fromstring(
            f"<i><attachmentSet><item><instanceId>{self.holder}</instanceId></item></attachmentSet></i>"
        )

    def call(self, action, parameters):
        self.calls.append((action, parameters["VolumeId"], parameters["InstanceId"]))


def plug(host, name, serial):
    host.path(f"/sys/block/{name}/device").mkdir(parents=True)
    host.path(f"/sys/block/{name}/device/serial").write_text(f"{serial}  \n")
    host.path("/dev").mkdir(exist_ok=True)
    with host.path(f"/dev/{name}").open("wb") as device:
        device.truncate(16 << 20)
    return host.path(f"/dev/{name}")


def probe(device, tag):
    return subprocess.run(
        ["blkid", "-p", "-o", "value", "-s", tag, device], capture_output=True, text=True
    ).stdout.strip()


def mount(host, ec2=None):
    volumes.ensure_mounted(host, partial(attach_ebs_volume, host, ec2 or Ec2(), INSTANCE), VOLUME, "/dev/xvdu")


def test_the_device_with_the_volumes_serial_is_formatted_once(tmp_path):
    host = NoMounting(tmp_path)
    root, device = plug(host, "nvme0n1", "vol0fffffffffffffff0"), plug(host, "nvme1n1", VOLUME.replace("-", ""))
    mount(host)
    assert host.mounted == (str(device), f"/mnt/master-{VOLUME}")
    assert (probe(device, "TYPE"), probe(root, "TYPE")) == ("ext4", "")
    first = probe(device, "UUID")
    mount(host)
    assert probe(device, "UUID") == first


@pytest.mark.parametrize("link", ["virtio-5f0c1a2b-3d4e-4f50-8", "scsi-0QEMU_QEMU_HARDDISK_" + CINDER_VOLUME])
def test_a_cinder_volume_is_found_by_its_serial_and_never_by_a_guess(tmp_path, link):
    host = NoMounting(tmp_path)
    device, attach = plug(host, "vdb", ""), partial(OnOpenStack(host).attach_volume, None)
    with pytest.raises(SlipwayError, match="no disk has the serial number"):
        volumes.ensure_mounted(host, attach, CINDER_VOLUME, "")
    host.path("/dev/disk/by-id").mkdir(parents=True)
    host.path(f"/dev/disk/by-id/{link}").symlink_to(device)
    volumes.ensure_mounted(host, attach, CINDER_VOLUME, "")
    assert (probe(device, "TYPE"), host.mounted[1]) == ("ext4", f"/mnt/master-{CINDER_VOLUME}")


def test_a_volume_that_holds_something_else_is_left_as_it_is(tmp_path):
    host = NoMounting(tmp_path)
    device = plug(host, "nvme1n1", VOLUME.replace("-", ""))
    subprocess.run(["mkswap", device], check=True, capture_output=True)
    with pytest.raises(SlipwayError, match="something other than a file system"):
        mount(host)
    assert (probe(device, "TYPE"), host.mounted) == ("swap", None)


def test_a_volume_is_attached_only_once_the_last_instance_has_let_go(tmp_path):
    held, free = Ec2("i-old"), Ec2()
    with pytest.raises(SlipwayError, match="still attached to i-old"):
        mount(NoMounting(tmp_path), held)
    with pytest.raises(SlipwayError, match="has not appeared"):
        mount(NoMounting(tmp_path), free)
    assert (held.calls, free.calls) == ([], [("AttachVolume", VOLUME, INSTANCE)])


def test_a_volume_is_mounted_at_boot_before_etcd_starts_until_another_replaces_it(tmp_path):
    host = NoMounting(tmp_path)
    device = plug(host, "nvme1n1", VOLUME.replace("-", ""))
    ensure_mounts(host, [], {VOLUME: ""})
    mount(host)
    source, path, _, options, *_ = host.read("/etc/fstab").decode().split()
    assert (source, path) == (f"UUID={probe(device, 'UUID')}", f"/mnt/master-{VOLUME}")
    assert {"nofail", "x-systemd.before=etcd-main.service"} <= set(options.split(","))
    ensure_mounts(host, [], {"vol-1": ""})
    assert host.read("/etc/fstab") == b""


def test_the_file_system_grows_with_its_volume(tmp_path):
    host = NoMounting(tmp_path)
    device = plug(host, "nvme1n1", VOLUME.replace("-", ""))
    mount(host)
    with device.open("r+b") as file:
        file.truncate(64 << 20)
    mount(host)
    header = subprocess.run(["dumpe2fs", "-h", device], capture_output=True, text=True, check=True).stdout
    count, size = (int(re.search(rf"^Block {name}: +(\d+)", header, re.MULTILINE)[1]) for name in ("count", "size"))
    assert count * size == 64 << 20
