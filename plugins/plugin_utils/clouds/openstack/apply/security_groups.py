"""The cluster's security groups. Neutron cannot change a rule, so one is added before another is removed."""

from __future__ import annotations

from collections.abc import Mapping

from ....core import ports, references
from ....model.firewall import ANYWHERE, ANYWHERE_IPV6
from ..connection import NETWORK, Json
from ..model.firewall import RULE_MARK, SecurityGroup, SecurityRule
from ..model.resources import openstack_resources
from .context import OpenStackContext

RULES = "/security-group-rules"
_PROTOCOLS = {"6": "tcp", "17": "udp", "1": "icmp", "0": None, "any": None, "ipip": "4", "esp": "50"}
# A new group comes with these.
_GIVEN = [SecurityRule("egress", family, None, None, None, None) for family in ("IPv4", "IPv6")]


class Firewall:
    def __init__(self, run: OpenStackContext) -> None:
        self._run = run
        self._live: dict[str, Json] = {}

    def grant(self) -> None:
        run = self._run
        for group in openstack_resources(run.plan).security_groups:
            if live := run.ensure("security_group", group.name, {}):
                self._live[group.name] = live
                run.values[references.security_group(group.name)] = live["id"]
            else:
                run.needs.append({"security_group_rule": len(_GIVEN)})
        for group in openstack_resources(run.plan).security_groups:
            have = self._rules_of(group) if group.name in self._live else _GIVEN
            lacking = [rule for rule in group.rules if rule not in have]
            new = [_body(group, rule) for rule in lacking if run.adds("security_group_rule", f"{group.name}: {rule}")]
            if new:
                run.api.call(NETWORK, "POST", RULES, {"security_group_rules": run.values.resolve(new)})

    def revoke(self) -> None:
        """Only its own rules: the cloud controller manager and people add others."""
        run = self._run
        for group in (group for group in openstack_resources(run.plan).security_groups if group.name in self._live):
            for rule, live in self._rules_of(group).items():
                is_stale = rule not in group.rules and (live["description"] or "").startswith(RULE_MARK)
                if is_stale and run.deletes("security_group_rule", f"{group.name}: {rule}"):
                    run.api.delete(NETWORK, f"{RULES}/{live['id']}")

    def _rules_of(self, group: SecurityGroup) -> dict[SecurityRule, Json]:
        names = {live["id"]: name for name, live in self._live.items()}
        return {rule_of(rule, names): rule for rule in self._live[group.name]["security_group_rules"]}


def rule_of(live: Json, group_names: Mapping[str, str]) -> SecurityRule:
    numbers = (live["port_range_min"], live["port_range_max"])
    peer = live["remote_ip_prefix"]
    group = live["remote_group_id"] or live.get("remote_address_group_id")
    return SecurityRule(
        direction=live["direction"],
        ethertype=live["ethertype"],
        protocol=_PROTOCOLS.get(live["protocol"], live["protocol"]),
        ports=None if numbers in ((None, None), (1, ports.HIGHEST)) else numbers,
        remote_range=None if peer in (ANYWHERE, ANYWHERE_IPV6) else peer,
        remote_group=group_names.get(group, group) if group else None,
    )


def _body(group: SecurityGroup, rule: SecurityRule) -> Json:
    low, high = rule.ports or (None, None)
    body = {
        "security_group_id": references.security_group(group.name),
        "description": RULE_MARK + rule.purpose,
        "direction": rule.direction,
        "ethertype": rule.ethertype,
        "protocol": rule.protocol,
        "port_range_min": low,
        "port_range_max": high,
        "remote_ip_prefix": rule.remote_range,
        "remote_group_id": rule.remote_group and references.security_group(rule.remote_group),
    }
    return {key: value for key, value in body.items() if value is not None}
