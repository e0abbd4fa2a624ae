"""The add-ons that a manifest can ask for on AWS alone."""

from dataclasses import replace

from ....manifest.addon_options import read_options
from ....manifest.addons import NO_CLOUD_CONTROLLER
from ....manifest.addons_spec import AddOns
from ....manifest.section import Section

EBS_DRIVER = "cloudConfig.awsEBSCSIDriver"
HANDLER = "nodeTerminationHandler"


def with_aws_addons(addons: AddOns, spec: Section) -> AddOns:
    sections = [path for path in ("awsLoadBalancerController", "clusterAutoscaler") if spec.get(f"{path}.enabled")]
    # kOps takes the next two as on unless they say otherwise. The handler is installed only if it is named, though.
    if spec.get(HANDLER) is not None and spec.get(f"{HANDLER}.enabled", True):
        sections.append(HANDLER)
        _check_handler(spec.child(HANDLER))
    if addons.cloud_controller and spec.get(f"{EBS_DRIVER}.enabled", True):
        sections.append(EBS_DRIVER)
    if spec.get("cloudConfig") and not addons.cloud_controller:
        spec.warning("cloudConfig", "no-effect", NO_CLOUD_CONTROLLER)
    return replace(
        addons,
        chosen=addons.chosen | {path: read_options(spec.child(path)) for path in sections},
        cloud_config=read_options(spec.child("cloudConfig"), without=("awsEBSCSIDriver",)),
    )


def _check_handler(section: Section) -> None:
    key = "enableSQSTerminationDraining"
    mode = "Slipway makes no SQS queue. The handler watches each node's metadata, so it drains for spot interruptions"
    mode += " and scheduled events, but not when Auto Scaling scales in."
    if section.get(key):
        section.unsupported(key, mode)
    elif key not in section:
        section.warning(key, "obsolete", f"{mode} Set this to false to say that you know.")
