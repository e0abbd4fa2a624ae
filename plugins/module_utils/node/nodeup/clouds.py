"""The one place where nodeup asks which cloud it is on."""

from __future__ import annotations

from typing import Any

from ..clouds.aws.nodeup import OnAws
from ..clouds.openstack.nodeup import OnOpenStack
from .boot import NodeupCloud
from .host import Host


def open_cloud(host: Host, boot: dict[str, Any]) -> NodeupCloud:
    return OnOpenStack(host) if boot["CloudProvider"] == "openstack" else OnAws(boot["Slipway"])
