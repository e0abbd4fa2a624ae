"""What Terraform's files need of the project, beyond the values that a preview finds."""

from __future__ import annotations

from ....core import references
from ....core.references import Values, reference
from ....model.plan import Plan
from ....provider.terraform.module import Found
from ..apply.designate import record_sets
from ..apply.discovery import Discovery
from ..apply.octavia import children, pool_members
from ..apply.security_groups import rule_of
from ..apply.shared_network import is_router_port
from ..connection import Api
from ..model.firewall import RULE_MARK
from ..model.names import SLOT_KEY
from ..model.resources import ROUTER
from ..owned import name_of


def look_up(api: Api, plan: Plan, survey: Discovery, previewed: Values) -> Found:
    values = Values(previewed)
    owned = survey.owned
    for group in plan.cluster.groups:
        values[reference("flavor", group.name)] = survey.flavors[group.machine_type]["id"]
    for server in owned.all["server"]:
        values[reference("server", server["metadata"].get(SLOT_KEY, ""))] = server["id"]
    for address in owned.all["floating_ip"]:
        values[reference("floating_ip", name_of("floating_ip", address))] = address["id"]
    subnets = {values.get(references.subnet_id(one.name)): one.name for one in plan.cluster.network.subnets}
    for port in owned.project["port"]:
        if is_router_port(port) and port["device_id"] == values.get(ROUTER):
            values[reference("router_port", subnets.get(port["fixed_ips"][0]["subnet_id"], ""))] = port["id"]
    if survey.zone:
        values[reference("zone", "id")] = survey.zone["id"]
        for record in record_sets(api, survey.zone, type="A"):
            values[reference("record", record["name"].rstrip("."))] = record["id"]
    _balancer(api, survey, values)
    return Found(values, _rules(survey, values))


def _balancer(api: Api, survey: Discovery, values: Values) -> None:
    for balancer in survey.owned.all["load_balancer"]:
        values[reference("balancer", "id")] = balancer["id"]
        for listener in children(api, balancer, "listeners"):
            values[reference("listener", str(listener["protocol_port"]))] = listener["id"]
        for pool in children(api, balancer, "pools"):
            values[reference("pool", pool["name"])] = pool["id"]
            values[reference("monitor", pool["name"])] = pool.get("healthmonitor_id") or ""
            values.update({reference("pool_member", one["name"]): one["id"] for one in pool_members(api, pool)})


def _rules(survey: Discovery, values: Values) -> frozenset[str]:
    """Note the id of each rule, and return those that are someone else's. The outbound ones come with a group."""
    groups = survey.owned.all["security_group"]
    of_others = set()
    names = {group["id"]: group["name"] for group in groups}
    for group in groups:
        for live in group["security_group_rules"]:
            name = reference("rule", f"{group['name']}: {rule_of(live, names)}")
            values[name] = live["id"]
            if live["direction"] == "ingress" and not (live["description"] or "").startswith(RULE_MARK):
                of_others.add(name)
    return frozenset(of_others)
