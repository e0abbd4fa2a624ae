"""OpenStack's `Cloud`. Each task pays for its imports, so the larger parts are imported only when used."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING, NoReturn

from ....module_utils.common.errors import SlipwayError
from ...core import references
from ...core.findings import Findings
from ...core.reading import constant
from ...core.references import Values
from ...core.settings import Settings
from ...core.waiting import Say
from ...manifest.spec import Cluster
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...provider.machine import Machine, Shortfall
from .catalogue import images_named, login_of
from .connection import COMPUTE, IMAGE, READ_CONSOLE, Api, Json
from .machines import fleet
from .manifest.spec import openstack_spec
from .model.names import slot_name
from .owned import owned_of
from .store import connect_to_s3
from .traces import OpenStackTraces

if TYPE_CHECKING:
    from ...provider.doctor.examination import Examination, NodeFiles
    from ...provider.removal import Step
    from .apply.reconciler import OpenStackReconciler
    from .inspector import OpenStackInspector
    from .machines.replacement import OpenStackReplacer


class OpenStackCloud(Cloud):
    own_store_scheme = "swift"

    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        insecure = openstack_spec(cluster).insecure
        log_in = partial(Api, settings, cluster.region, insecure=insecure)
        self.api = constant(("openstack", settings.openstack.get("cloud"), cluster.region, insecure), log_in)
        super().__init__(OpenStackTraces(self.api, cluster, settings))

    def machines(self, plan: Plan) -> list[Machine]:
        return fleet.find_machines(self.api, plan)

    def shortfalls(self, plan: Plan, machines: list[Machine]) -> list[Shortfall]:
        """Only apply makes servers, so a group is stuck unless one is being built."""
        short = []
        for group in plan.cluster.groups:
            states = {machine.id: machine.state for machine in machines if machine.group.name == group.name}
            count = sum(state not in ("pending", "error") for state in states.values())
            if count < group.min_size:
                broken = [f" ({name} is in ERROR; site.yml replaces it)" for name in states if states[name] == "error"]
                text = f"{group.name} has {count} of {group.min_size} machines{''.join(broken)}"
                short.append(Shortfall(group, text, is_stuck="pending" not in states.values()))
        return short

    def console_output(self, machine: Machine) -> str:
        """The log is empty if the server is gone or not running, and on some hypervisors."""
        none = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT, HTTPStatus.NOT_IMPLEMENTED)
        path = f"/servers/{machine.cloud_id}/action"
        answer = self.api.send(COMPUTE, "POST", path, json=READ_CONSOLE, tolerate=none)
        return "" if answer.status_code in none else str(answer.json()["output"])

    def logins(self, machines: list[Machine]) -> dict[str, str]:
        # A server that boots from a volume names no image, and an old build may be gone. The group's image stands in.
        logins = {}
        for image_id, name in {(machine.image_id, machine.group.image) for machine in machines}:
            image = self.api.find(IMAGE, f"/images/{image_id}") if image_id else None
            logins[image_id, name] = login_of(image or next(iter(images_named(self.api, name)), {"name": name}))
        return {machine.id: logins[machine.image_id, machine.group.image] for machine in machines}

    def balancer_address(self, plan: Plan, role: str) -> str:
        for balancer in owned_of(self.api, "load_balancer", self.cluster.name):
            return str(self._floating_ips_by_port().get(balancer["vip_port_id"], balancer["vip_address"]))
        return ""

    def control_plane_addresses(self) -> Values:
        values = Values()
        public = self._floating_ips_by_port()
        ports = {port["name"]: port for port in owned_of(self.api, "port", self.cluster.name)}
        for group in self.cluster.control_plane:
            if port := ports.get(f"port-{slot_name(self.cluster, group, 1)}"):
                values[references.private_address(group.name)] = fleet.address_of(port)
                values[references.public_address(group.name)] = public.get(port["id"], "")
        return values

    def _floating_ips_by_port(self) -> Json:
        addresses = owned_of(self.api, "floating_ip", self.cluster.name)
        return {address["port_id"]: address["floating_ip_address"] for address in addresses}

    def read_object(self, bucket: str, key: str, most_bytes: int) -> bytes:
        answer = connect_to_s3(self.settings).call("s3", "get_object", Bucket=bucket, Key=key)
        return bytes(answer["Body"].read(most_bytes))

    def examine(self, plan: Plan, node_files: NodeFiles) -> Examination:
        from .doctor.examination import OpenStackExaminer

        return OpenStackExaminer(self.api, self, plan, node_files).examine()

    def inspector(self, plan: Plan) -> OpenStackInspector:
        from .inspector import OpenStackInspector

        return OpenStackInspector(self.api, plan)

    def replacer(self, plan: Plan) -> OpenStackReplacer:
        from .machines.replacement import OpenStackReplacer

        return OpenStackReplacer(self.api, plan)

    def takeover(self) -> NoReturn:
        raise SlipwayError(
            "A kOps cluster on OpenStack cannot be adopted. Build one under another name, and move the workloads."
        )

    def teardown(self, plan: Plan) -> list[Step]:
        from .teardown.steps import cluster_steps

        return cluster_steps(self.api, plan)

    def group_teardown(self, group: str) -> list[Step]:
        from .teardown.steps import group_steps

        return group_steps(self.api, self.cluster, group)

    def member_teardown(self, group: str, volumes: Collection[str]) -> list[Step]:
        from .teardown.steps import member_steps

        return member_steps(self.api, self.cluster, group, volumes)

    def discover(self, plan: Plan, findings: Findings, say: Say, *, outline: bool) -> OpenStackReconciler:
        from .apply.reconciler import OpenStackReconciler

        return OpenStackReconciler(self.api, self, plan, findings, say)
