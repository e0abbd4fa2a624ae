"""The Plan's rules, balancers and records, handed to the code that the stand-alone modules use too."""

from __future__ import annotations

from .....module_utils.aws.load_balancers.model import LoadBalancerResult
from .....module_utils.aws.load_balancers.reconcile import reconcile_load_balancer
from .....module_utils.aws.ownership import Purge
from .....module_utils.aws.records.model import Alias, Record, Zone
from .....module_utils.aws.records.reconcile import reconcile_records
from .....module_utils.aws.security_groups.reconcile import reconcile_security_groups
from .....module_utils.common import tags
from ....core import references
from ....model.balancers import LoadBalancer
from ..model.edge import RECORD_TTL, load_balancer, security_groups
from .context import AwsContext


class Edge:
    def __init__(self, run: AwsContext) -> None:
        self._run = run
        self._plan = run.plan
        self._cluster = run.plan.cluster
        self._balancers: dict[str, LoadBalancerResult] = {}

    def grant(self) -> None:
        # A preview writes nothing, so one look finds the grants and the revokes alike.
        self._security_groups("owned" if self._run.preview else "none")

    def open_balancer(self, balancer: LoadBalancer) -> None:
        self._balancer(balancer, "owned" if self._run.preview else "none")

    def close_what_is_unused(self) -> None:
        """Last of all, once everything that replaces it is there."""
        if not self._run.preview:
            for balancer in self._plan.balancers:
                self._balancer(balancer, "owned")
            self._security_groups("owned")

    def point_records(self, zone: Zone) -> None:
        records = []
        for record in self._plan.records:
            if record.balancer:
                target = self._balancers[record.balancer]
                records.append(Record(record.name, record.type, alias=Alias(target.dns_name, target.zone_id, False)))
            else:
                records.append(Record(record.name, record.type, self._run.values.resolve(record.targets), RECORD_TTL))
        # A client prefers a name's IPv6 address, so one that is no longer planned must go.
        with_ipv6 = {record.name for record in records if record.type == "AAAA"}
        records += [Record(record.name, "AAAA", absent=True) for record in records if record.name not in with_ipv6]
        result = reconcile_records(self._run.aws, zone, records, check=self._run.preview)
        self._run.record_changes += result.change_ids
        self._run.note(*result.changes)

    def _security_groups(self, purge: Purge) -> None:
        run = self._run
        vpc = self._run.values.resolve(references.VPC)
        groups = security_groups(self._plan, run.values.resolve)
        result = reconcile_security_groups(
            run.aws, groups, vpc_id=vpc, owner=self._cluster.name, purge=purge, check=run.preview
        )
        run.values.update({references.security_group(label): group_id for label, group_id in result.ids.items()})
        run.note(*result.changes)

    def _balancer(self, balancer: LoadBalancer, purge: Purge) -> None:
        run = self._run
        wanted = load_balancer(self._plan, balancer, self._run.values.resolve)
        result = reconcile_load_balancer(
            run.aws, wanted, owner=self._cluster.name, purge=purge, check=run.preview, guard_tags=[tags.CLUSTER]
        )
        self._balancers[balancer.role] = result
        run.values[references.load_balancer(balancer.role)] = result.dns_name.lower()
        run.values.update({references.target_group(name): arn for name, arn in result.target_group_arns.items()})
        run.note(*result.changes)
