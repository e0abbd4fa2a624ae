"""API-server-only instances behind the Network balancer. Auto Scaling cannot register a machine by its address."""

import logging
from dataclasses import dataclass

from .query import QueryClient

log = logging.getLogger(__name__)

SERVICE = "elasticloadbalancing"
VERSION = "2015-12-01"


@dataclass(frozen=True)
class ApiTargets:
    balancing: QueryClient
    target_groups: list[str]
    # site.yml registers the control-plane nodes.
    control_plane_addresses: list[str]

    def reconcile(self, addresses: set[str]) -> None:
        for arn in self.target_groups:
            health = self.balancing.call("DescribeTargetHealth", {"TargetGroupArn": arn})
            registered = {
                target.findtext("Target/Id", "")
                for target in health.findall(".//TargetHealthDescriptions/member")
                if target.findtext("TargetHealth/State") != "draining"
            }
            unwanted = registered - addresses - set(self.control_plane_addresses)
            for action, listed in (("RegisterTargets", addresses - registered), ("DeregisterTargets", unwanted)):
                if listed:
                    targets = {f"Targets.member.{n}.Id": address for n, address in enumerate(sorted(listed), 1)}
                    self.balancing.call(action, {"TargetGroupArn": arn, **targets})
                    log.info("%s %s", action, " ".join(sorted(listed)))
