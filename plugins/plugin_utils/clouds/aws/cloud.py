"""AWS's `Cloud`. Each task pays for its imports, so the larger parts are imported only when used."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from ...core.findings import Findings
from ...core.references import Values
from ...core.settings import Settings
from ...core.waiting import Say
from ...manifest.spec import Cluster
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...provider.machine import Machine, Shortfall
from .apply.images import images_by_id, login_of
from .connection import connect, tolerating
from .machines import addresses, fleet
from .machines.groups import describe_groups
from .traces import AwsTraces

if TYPE_CHECKING:
    from ...provider.doctor.examination import Examination, NodeFiles
    from ...provider.removal import Step
    from .apply.reconciler import AwsReconciler
    from .inspector import AwsInspector
    from .machines.replacement import AwsReplacer
    from .takeover import AwsTakeover


class AwsCloud(Cloud):
    own_store_scheme = "s3"

    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.aws = connect(settings, cluster.region)
        super().__init__(AwsTraces(self.aws, cluster, settings))

    def plan_in_effect(self, plan: Plan) -> Plan:
        from .live.queue import shows_queue
        from .model.queue_fallback import without_default_queue

        fallback = without_default_queue(plan, self.settings)
        if fallback and not shows_queue(plan.cluster, describe_groups(self.aws, plan.cluster.name).values()):
            return fallback
        return plan

    def machines(self, plan: Plan) -> list[Machine]:
        return fleet.find_machines(self.aws, plan)

    def shortfalls(self, plan: Plan, machines: list[Machine]) -> list[Shortfall]:
        return fleet.shortfalls(self.aws, plan, machines)

    def console_output(self, machine: Machine) -> str:
        read = partial(self.aws.call, "ec2", "get_console_output", InstanceId=machine.id)
        with tolerating("InvalidInstanceID.NotFound"):
            # Only Nitro instances show their console as it is now.
            with tolerating("UnsupportedOperation"):
                return str(read(Latest=True).get("Output") or "")
            return str(read().get("Output") or "")
        return ""

    def logins(self, machines: list[Machine]) -> dict[str, str]:
        images = images_by_id(self.aws, sorted({machine.image_id for machine in machines}))
        names = {image["ImageId"]: image.get("Name", "") for image in images}
        return {machine.id: login_of(f"{names.get(machine.image_id)} {machine.group.image}") for machine in machines}

    def balancer_address(self, plan: Plan, role: str) -> str:
        balancer = next(balancer for balancer in plan.balancers if balancer.role == role)
        # During a change of class, only the former one may exist.
        other = "network" if balancer.kind == "classic" else "classic"
        for kind in (balancer.kind, other):
            if live := addresses.describe_balancer(self.aws, kind, balancer.name):
                return str(live.get("DNSName", "")).lower()
        return ""

    def control_plane_addresses(self) -> Values:
        return addresses.control_plane_addresses(self.aws, self.cluster.name)

    def read_object(self, bucket: str, key: str, most_bytes: int) -> bytes:
        return bytes(self.aws.call("s3", "get_object", Bucket=bucket, Key=key)["Body"].read(most_bytes))

    def examine(self, plan: Plan, node_files: NodeFiles) -> Examination:
        from .doctor.examination import AwsExaminer

        return AwsExaminer(self.aws, plan, self.settings).examine()

    def inspector(self, plan: Plan) -> AwsInspector:
        from .inspector import AwsInspector

        return AwsInspector(self.aws, plan)

    def replacer(self, plan: Plan) -> AwsReplacer:
        from .machines.replacement import AwsReplacer

        return AwsReplacer(self.aws, plan)

    def takeover(self) -> AwsTakeover:
        from .takeover import AwsTakeover

        return AwsTakeover(self.aws)

    def teardown(self, plan: Plan) -> list[Step]:
        from .teardown.steps import cluster_steps

        return cluster_steps(self.aws, self, plan)

    def group_teardown(self, group: str) -> list[Step]:
        from .teardown.steps import group_steps

        return group_steps(self.aws, self.cluster, group)

    def member_teardown(self, group: str, volumes: Collection[str]) -> list[Step]:
        from .teardown.steps import member_steps

        return member_steps(self.aws, self.cluster, group, volumes)

    def discover(self, plan: Plan, findings: Findings, say: Say, *, outline: bool) -> AwsReconciler:
        from .apply.reconciler import AwsReconciler

        return AwsReconciler(self.aws, self, plan, findings, say, outline=outline)
