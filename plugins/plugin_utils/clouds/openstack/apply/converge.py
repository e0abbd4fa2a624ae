"""The order of the writes to OpenStack: dependencies first, and removals last."""

from functools import partial

from ....core.waiting import each, together
from ..model.resources import openstack_resources
from .context import OpenStackContext
from .designate import Records
from .network import ensure_network
from .octavia import ApiBalancer, delete_balancer
from .placement import ensure_key_pair, ensure_server_groups
from .ports import ensure_port, remove_unused_ports
from .security_groups import ensure_security_groups, remove_unused_rules
from .servers import Servers, must_be_drained
from .volumes import ensure_volume


def converge(context: OpenStackContext, *, retire: bool) -> None:
    resources = openstack_resources(context.plan)
    servers = Servers(context)
    balancer = ApiBalancer(context, resources.balancer) if resources.balancer else None
    records = Records(context, context.discovery.zone) if context.discovery.zone else None

    def ensure_networking() -> None:
        together(partial(ensure_network, context), partial(ensure_security_groups, context), servers.remove_broken)
        each(lambda slot: ensure_port(context, slot, is_in_use=servers.fills(slot)), resources.slots)
        if balancer:
            balancer.ensure()
        if records:
            records.ensure()

    together(
        ensure_networking,
        partial(ensure_key_pair, context),
        partial(ensure_server_groups, context),
        *(partial(ensure_volume, context, volume) for volume in resources.volumes),
    )
    servers.fill()
    busy = [] if context.shrinks else [server for server in servers.surplus if must_be_drained(server)]
    context.oversized += [server["name"] for server in busy]
    servers.remove([server for server in servers.surplus if server not in busy])
    if records:
        records.remove_unused()
    if balancer:
        balancer.remove_unused()
    elif retire:
        for live in context.owned.all["load_balancer"]:
            delete_balancer(context, live)
    remove_unused_ports(context, {server["id"] for server in context.owned.project["server"]} - servers.removed)
    remove_unused_rules(context)
