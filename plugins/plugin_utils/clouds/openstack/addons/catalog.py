"""The add-ons that a cluster on OpenStack can have, in the order in which they are applied."""

from ....model.addons.catalog import AFTER_STORAGE, BEFORE_STORAGE, Declare
from . import controllers

ADDONS: dict[str, Declare] = {
    "cloudControllerManager": controllers.cloud_controller,
    **BEFORE_STORAGE,
    "cloudConfig.openstack.blockStorage": controllers.cinder_driver,
    **AFTER_STORAGE,
}
