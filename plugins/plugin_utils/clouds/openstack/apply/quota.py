"""Whether the project's quotas have room for what a preview would make."""

from collections import Counter
from collections.abc import Callable, Mapping
from http import HTTPStatus

from ....core.findings import Findings
from ....core.waiting import each
from ..connection import BALANCER, COMPUTE, DNS, NETWORK, TITLES, VOLUME, Api, OpenStackError
from ..lookups import record_sets
from ..model.resources import openstack_resources
from .context import OpenStackContext
from .placement import members_quota

# A quota's limit, and how much of it is in use. A negative limit means unlimited.
Room = dict[str, tuple[int, int]]

# The names of each limit, and of its use.
_NOVA = {
    "instances": ("maxTotalInstances", "totalInstancesUsed"),
    "cores": ("maxTotalCores", "totalCoresUsed"),
    "ram": ("maxTotalRAMSize", "totalRAMUsed"),
    "server_group": ("maxServerGroups", "totalServerGroupsUsed"),
}
_OCTAVIA = {
    "load_balancer": "loadbalancers",
    "listener": "listeners",
    "pool": "pools",
    "health_monitor": "healthmonitors",
}


def check_quota(context: OpenStackContext, findings: Findings) -> None:
    needed: Counter[str] = Counter()
    for need in context.needs:
        needed.update(need)
    needed = +needed  # Drops the quotas of which the run frees as much as it takes.
    readers: dict[str, Callable[[], Room]] = {
        NETWORK: lambda: _neutron(context.api),
        COMPUTE: lambda: _nova(context),
        VOLUME: lambda: _cinder(context.api),
        BALANCER: lambda: _octavia(context.api, needed),
        DNS: lambda: _designate(context) if "dns_record" in needed else {},
    }

    def check(service: str) -> None:
        try:
            room = readers[service]()
        except OpenStackError as error:
            if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise
            findings.warning("unseen", f"{TITLES[service]} quota", f"It could not be checked. {error}")
            return
        for name, (limit, used) in room.items():
            if name in needed and 0 <= limit < used + needed[name]:
                message = f"This run needs {needed[name]} more, and the project uses {used} of {limit}."
                advice = f"Have it raised to {used + needed[name]} or more, or make the cluster smaller."
                findings.error("quota", f"{TITLES[service]} quota {name}", f"{message} {advice}")

    if needed:
        each(check, readers)


def _neutron(api: Api) -> Room:
    details = api.call(NETWORK, "GET", f"/quotas/{api.project}/details")["quota"]
    room = {name: (quota["limit"], quota["used"] + quota["reserved"]) for name, quota in details.items()}
    return {name.replace("floatingip", "floating_ip"): quota for name, quota in room.items() if name not in _OCTAVIA}


def _nova(context: OpenStackContext) -> Room:
    limits = context.api.call(COMPUTE, "GET", "/limits")["limits"]["absolute"]
    room = {name: (limits[limit], limits[used]) for name, (limit, used) in _NOVA.items()}
    sizes = {group["name"]: len(group["members"]) for group in context.discovery.server_groups}
    for group in openstack_resources(context.plan).groups:
        room[members_quota(group)] = limits["maxServerGroupMembers"], sizes.get(group.name, 0)
    return room


def _cinder(api: Api) -> Room:
    quotas = api.call(VOLUME, "GET", f"/os-quota-sets/{api.project}", usage="true")["quota_set"]
    return {
        name: (quota["limit"], quota["in_use"] + quota["reserved"]) for name, quota in quotas.items() if name != "id"
    }


def _octavia(api: Api, needed: Mapping[str, int]) -> Room:
    """Octavia reports only its limits, so this counts what is in use."""
    wanted = [name for name in _OCTAVIA if name in needed]
    limits = api.call(BALANCER, "GET", f"/lbaas/quotas/{api.project}")["quota"] if wanted else {}
    if any(limits.get(name) is None for name in wanted):
        defaults = api.call(BALANCER, "GET", "/lbaas/quotas/defaults")["quota"]
        limits = {**defaults, **{name: limit for name, limit in limits.items() if limit is not None}}
    room = {}
    for name in wanted:
        if limits.get(name, -1) >= 0:
            used = api.listed(BALANCER, f"/lbaas/{_OCTAVIA[name]}", _OCTAVIA[name], project_id=api.project)
            room[name] = limits[name], len(used)
    return room


def _designate(context: OpenStackContext) -> Room:
    limit = context.api.call(DNS, "GET", f"/quotas/{context.api.project}")["zone_recordsets"]
    return {"dns_record": (limit, len(record_sets(context.api, context.discovery.zone or {})))}
