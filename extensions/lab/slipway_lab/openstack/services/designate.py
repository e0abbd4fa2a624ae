"""Designate's API and its central service. The data plane's resolvers are its name servers."""

import importlib
from typing import Any

from slipway_lab.openstack.services import web


def application(launch: web.Launch) -> web.Application:
    importlib.import_module("designate.cmd")  # it chooses how all of Designate does threads
    from designate.wsgi.api import application as api  # isort: skip
    from designate import context, objects
    from designate.central import service

    web.count_writes("designate")
    central = service.Service()
    central.start()

    def admin() -> Any:
        return context.DesignateContext.get_admin_context(all_tenants=True)

    pool = central.find_pool(admin(), {"name": "default"})
    pool.ns_records = objects.PoolNsRecordList.from_list([{"hostname": "ns.lab.test.", "priority": 1}])
    central.update_pool(admin(), pool)

    def settle() -> None:
        for zone in central.find_zones(admin(), {"status": "PENDING"}):
            is_changed = zone.increment_serial and zone.action != "DELETE"
            serial = central.increment_zone_serial(admin(), zone) if is_changed else zone.serial
            central.update_status(admin(), zone.id, "SUCCESS", serial)
        # A write that came meanwhile has been marked as done with the rest, yet waits for a serial of its own.
        for zone in central.find_zones(admin(), {"increment_serial": True}):
            central.update_status(admin(), zone.id, "SUCCESS", central.increment_zone_serial(admin(), zone))

    return web.settling(api, settle, launch.delay / 4)
