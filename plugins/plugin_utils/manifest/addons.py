"""Which add-ons the manifest asks for, and their options."""

from __future__ import annotations

from ..core.settings import Settings
from .addon_options import read_options
from .addons_spec import AddOns, Options
from .dialect import OPENSTACK, Dialect
from .documents import Manifest
from .network import PLUGIN_ADD_ONS
from .own_addons import read_charts, read_manifests
from .section import Section
from .spec import Network

MANAGER, EBS_DRIVER = "cloudControllerManager", "cloudConfig.awsEBSCSIDriver"
CINDER_DRIVER, CALICO = "cloudConfig.openstack.blockStorage", "networking.calico"
HANDLER, OWN_ROLES = "nodeTerminationHandler", "iam.useServiceAccountExternalPermissions"
_WHEN_ENABLED = (
    *("awsLoadBalancerController", "certManager", "clusterAutoscaler", "kubeDNS.nodeLocalDNS", "metricsServer"),
    *("nodeProblemDetector", "snapshotController"),
)


def read_addons(manifest: Manifest, network: Network, settings: Settings, dialect: Dialect) -> AddOns:
    spec = manifest.cluster.spec
    sections = [path for path in _WHEN_ENABLED if spec.get(f"{path}.enabled")]
    if network.plugin in PLUGIN_ADD_ONS:
        sections.append(f"networking.{network.plugin}")
    # kOps takes these two as on unless they say otherwise. The handler is installed only if it is named, though.
    if spec.get(HANDLER) is not None and spec.get(f"{HANDLER}.enabled", True):
        sections.append(HANDLER)
        _check_handler(spec.child(HANDLER))
    if settings.cloud_controller:
        sections += [MANAGER, *([EBS_DRIVER] if dialect.has_ebs and spec.get(f"{EBS_DRIVER}.enabled", True) else [])]
    else:
        for_addons = spec.child("cloudConfig").values.keys() - {"openstack"}
        for path in [MANAGER] * bool(spec.get(MANAGER)) + ["cloudConfig"] * bool(for_addons):
            spec.warning(path, "no-effect", "slipway_cloud_controller is off, so nothing is installed that reads this.")
    chosen = {path: read_options(spec.child(path)) for path in sections}
    cloud_config: Options = read_options(spec.child("cloudConfig"), without=("awsEBSCSIDriver", "openstack"))
    if dialect is OPENSTACK:
        from ..clouds.openstack.manifest.addons import always_tunnelled, read_cloud_config

        cloud_config |= read_cloud_config(spec.child("cloudConfig.openstack"))
        chosen |= {CINDER_DRIVER: {}} if settings.cloud_controller else {}
        chosen |= {CALICO: always_tunnelled(spec.child(CALICO), chosen[CALICO])} if CALICO in chosen else {}
    groups = {group.name: group.spec for group in manifest.groups if group.spec.get("autoscale", True)}
    return AddOns(
        chosen=chosen,
        cloud_config=cloud_config,
        have_own_roles=spec.get(OWN_ROLES, False),
        scaling_priorities={name: group.get("autoscalePriority", 0) for name, group in groups.items()},
        manifests=read_manifests(spec),
        charts=read_charts(settings, spec.origin.findings),
    )


def _check_handler(section: Section) -> None:
    key = "enableSQSTerminationDraining"
    mode = "Slipway makes no SQS queue. The handler watches each node's metadata, so it drains for spot interruptions"
    mode += " and scheduled events, but not when Auto Scaling scales in."
    if section.get(key):
        section.unsupported(key, mode)
    elif key not in section:
        section.warning(key, "obsolete", f"{mode} Set this to false to say that you know.")
