"""The one place where nodeup asks which cloud it is on."""

from __future__ import annotations

from typing import Any

from .boot import Cloud
from .host import Host
from .on_aws import OnAws
from .on_openstack import OnOpenStack


def open_cloud(host: Host, boot: dict[str, Any]) -> Cloud:
    return OnOpenStack(host) if boot["CloudProvider"] == "openstack" else OnAws(boot["Slipway"])
