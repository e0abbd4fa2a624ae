"""What nodeup needs of AWS."""

from __future__ import annotations

import json
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....common.contract import protocol
from ....common.errors import SlipwayError
from ...nodeup.boot import LocalMachine, Node
from ...nodeup.host import Host
from .ec2 import Ec2
from .metadata import Metadata
from .signing import FORM, sign


@dataclass(frozen=True)
class OnAws:
    # Slipway's part of kube_env.yaml.
    own: dict[str, Any]
    metadata: Metadata = field(default_factory=Metadata)

    def describe_machine(self) -> LocalMachine:
        get = self.metadata.get
        name = get("instance-id")
        address = get("local-ipv4")
        # With several domains in the VPC's DHCP options, this holds several names.
        names = (name, *get("local-hostname").split()[:1], address, get("public-ipv4"))
        provider_id = f"aws:///{get('placement/availability-zone')}/{name}"
        return LocalMachine(name, address, provider_id, tuple(filter(None, names)))

    def identify(self, body: bytes) -> dict[str, str]:
        token = aws_token(self.metadata.credentials(), self.own["region"], self.own["endpoints"]["sts"], body)
        return {"Authorization": token}

    def attach_volume(self, node: Node, volume_id: str, device_name: str) -> Path:
        url = self.own["endpoints"]["ec2"]
        ec2 = Ec2(self.metadata, self.own["region"], url, node.egress.proxy_for(url))
        return attach_ebs_volume(node.host, ec2, node.machine.name, volume_id, device_name)

    def controller_config(self, node: Node, spec: dict[str, Any]) -> dict[str, Any]:
        lists = ("route_tables", "target_groups", "member_addresses")
        return {
            "endpoints": self.own["endpoints"],
            "account": node.resolve(spec["account"]),
            **{key: spec[key] for key in ("partition", "balancing_endpoint")},
            **{key: sorted(set(map(node.resolve, spec[key]))) for key in lists},
        }

    def controller_files(self) -> tuple[str, ...]:
        return ()


def aws_token(credentials: dict[str, str], region: str, sts_endpoint: str, body: bytes) -> str:
    """A GetCallerIdentity request, signed and not sent. kOps 1.28 insists on the Content-Length entry."""
    headers = {
        "Content-Type": FORM,
        "Content-Length": str(len(protocol.STS_BODY)),
        protocol.BODY_HASH_HEADER: protocol.body_hash(body),
    }
    signed = sign(credentials, region, "sts", "POST", sts_endpoint, headers, protocol.STS_BODY)
    content = json.dumps({name: [value] for name, value in signed.items()})
    return f"{protocol.TOKEN_V1} {b64encode(content.encode()).decode()}"


def attach_ebs_volume(host: Host, ec2: Ec2, instance_id: str, volume_id: str, device_name: str) -> Path:
    """Until the last instance has let go of the volume, it raises."""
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
    return device
