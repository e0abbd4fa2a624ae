"""The one place where nodeup asks which cloud it is on."""

from __future__ import annotations

from typing import Any

from ..nodeup.boot import NodeupCloud
from ..nodeup.host import Host
from .aws.nodeup import OnAws
from .openstack.nodeup import OnOpenStack


def open_cloud(host: Host, boot: dict[str, Any]) -> NodeupCloud:
    return OnOpenStack(host) if boot["CloudProvider"] == "openstack" else OnAws(boot["Slipway"])
