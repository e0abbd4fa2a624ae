"""The cloud seam, on AWS."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from ....module_utils.common.store.folder import FolderStore
from ...core.findings import Findings
from ...core.references import Values
from ...core.settings import Settings
from ...core.waiting import Say
from ...manifest.spec import Cluster
from ...model.plan import Plan
from ...provider.cloud import Machine, Shortfall
from ...provider.place import require_same_place
from .apply.images import images_by_id, login_of
from .connection import connect
from .machines import addresses, fleet
from .store import S3Store
from .traces import AwsTraces

if TYPE_CHECKING:
    from ...operations.doctor.ssh_probes import Visits
    from ...provider.doctor.examination import Examination
    from ...provider.removal import Step
    from .apply.reconciler import AwsBuilder
    from .machines.replacement import AwsReplacer
    from .takeover import AwsTakeover


class AwsCloud:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.cluster, self.settings = cluster, settings
        self.aws = connect(settings, cluster.region)
        self.traces = AwsTraces(self.aws, cluster, settings)

    @property
    def account(self) -> str:
        return self.traces.place.account

    @cached_property
    def store(self) -> S3Store | FolderStore:
        require_same_place(self.traces, self.cluster)
        return self.traces.store

    def members_use_store(self) -> bool:
        return bool(self.cluster.store.bucket)

    def machines(self, plan: Plan) -> list[Machine]:
        return fleet.find_machines(self.aws, plan)

    def shortfalls(self, plan: Plan, machines: list[Machine]) -> list[Shortfall]:
        return fleet.shortfalls(self.aws, plan, machines)

    def console_output(self, machine: Machine) -> str:
        return fleet.console_output(self.aws, machine.id)

    def logins(self, machines: list[Machine]) -> dict[str, str]:
        images = images_by_id(self.aws, sorted({machine.image_id for machine in machines}))
        names = {image["ImageId"]: image.get("Name", "") for image in images}
        return {machine.id: login_of(f"{names.get(machine.image_id)} {machine.group.image}") for machine in machines}

    def balancer_address(self, plan: Plan, role: str) -> str:
        return addresses.balancer_name(self.aws, plan, role)

    def member_addresses(self) -> Values:
        return addresses.member_addresses(self.aws, self.cluster.name)

    def read_object(self, bucket: str, key: str, most_bytes: int) -> bytes:
        return bytes(self.aws.call("s3", "get_object", Bucket=bucket, Key=key)["Body"].read(most_bytes))

    def examine(self, plan: Plan, visits: Visits) -> Examination:
        from .doctor.examination import AwsExaminer

        return AwsExaminer(self.aws, plan, self.settings).examine()

    def replacer(self, plan: Plan) -> AwsReplacer:
        from .machines.replacement import AwsReplacer

        return AwsReplacer(self.aws, plan)

    def takeover(self) -> AwsTakeover:
        from .takeover import AwsTakeover

        return AwsTakeover(self.aws)

    def teardown(self, plan: Plan) -> list[Step]:
        from .teardown.steps import cluster_steps

        return cluster_steps(self, plan)

    def group_teardown(self, group: str) -> list[Step]:
        from .teardown.steps import group_steps

        return group_steps(self, group)

    def survey(self, plan: Plan, findings: Findings, say: Say) -> AwsBuilder:
        # Most tasks build nothing, and each is a process that pays for its imports.
        from .apply.reconciler import AwsBuilder

        return AwsBuilder(self, plan, findings, say)
