"""The daemon's part in a lab of OpenStack."""

from pathlib import Path

from slipway_lab.dataplane.internet import Internet
from slipway_lab.dataplane.openstack.plane import OpenStackPlane
from slipway_lab.manifest import read_manifest
from slipway_lab.openstack import catalog
from slipway_lab.openstack.deployment import Deployment
from slipway_lab.openstack.needs import needs_of
from slipway_lab.openstack.prerequisites import Prerequisites
from slipway_lab.paths import Paths
from slipway_lab.sandbox.router import Router
from slipway_lab.site import Site


class OpenStack:
    def __init__(self, paths: Paths, delay: float, api_only: bool) -> None:
        self._paths, self._delay = paths, delay
        self._deployment = Deployment(paths, delay, api_only)
        self._prepared: Site | None = None

    def plane(self, router: Router, internet: Internet, ca: str) -> OpenStackPlane:
        return OpenStackPlane(router, internet, self._deployment, ca, self._delay)

    def prepare(self, site: Site) -> str:
        """Return Keystone's URL once the cloud has what the site's manifest takes for granted."""
        self._deployment.check()
        if site != self._prepared:
            needs = needs_of(read_manifest(Path(site.manifest)))
            Prerequisites(self._deployment).create(needs, self._paths.ssh_public_key.read_text().strip())
            self._prepared = site
        return catalog.url("keystone", self._deployment.ports)
