"""The order in which OpenStack is written: what is depended on first, and what is removed last."""

from __future__ import annotations

from functools import partial

from ....core.waiting import each, together
from ..model.resources import openstack_resources
from .context import OpenStackContext
from .designate import Records
from .network import ensure_network
from .octavia import Balancing, delete_balancer
from .placement import ensure_key_pair, ensure_server_groups
from .ports import ensure_port, remove_unused_ports
from .security_groups import Firewall
from .servers import Servers, must_be_drained
from .volumes import ensure_volume


def converge(run: OpenStackContext, *, retire: bool, shrinks: bool) -> None:
    """With `shrinks`, servers that no slot wants are deleted even if they have pods, as only a preview may."""
    resources = openstack_resources(run.plan)
    firewall = Firewall(run)
    servers = Servers(run)
    balancing = Balancing(run, resources.balancer) if resources.balancer else None
    records = Records(run, run.survey.zone) if run.survey.zone else None

    def ways_in() -> None:
        together(partial(ensure_network, run), firewall.grant, servers.remove_broken)
        each(lambda slot: ensure_port(run, slot, is_in_use=servers.fills(slot)), resources.slots)
        if balancing:
            balancing.open()
        if records:
            records.point()

    together(
        ways_in,
        partial(ensure_key_pair, run),
        partial(ensure_server_groups, run),
        *(partial(ensure_volume, run, volume) for volume in resources.volumes),
    )
    servers.fill(run.user_data)
    busy = [] if shrinks else [server for server in servers.surplus if must_be_drained(server)]
    run.oversized += [server["name"] for server in busy]
    servers.remove([server for server in servers.surplus if server not in busy])
    if records:
        records.remove_unused()
    if balancing:
        balancing.close_what_is_unused()
    elif retire:
        for balancer in run.owned.all["load_balancer"]:
            delete_balancer(run, balancer)
    remove_unused_ports(run, {server["id"] for server in run.owned.project["server"]} - servers.removed)
    firewall.revoke()
