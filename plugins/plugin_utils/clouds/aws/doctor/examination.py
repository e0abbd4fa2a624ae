"""What the doctor reads of a cluster on AWS."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256

from .....module_utils.aws.session import Aws
from .....module_utils.common.errors import SlipwayError
from .....module_utils.common.store import layout
from .....module_utils.common.store.base import record_text
from ....core import references
from ....core.fixes import REBUILD
from ....core.references import Values
from ....core.settings import Settings
from ....core.verdicts import Hop, Path, failed, unknown
from ....core.waiting import each
from ....manifest.spec import Role
from ....model.names import profile_name
from ....model.plan import Plan
from ....model.servers import server_of
from ....prover.world import Server, Table, UnseenError
from ....provider.doctor import boot_checks
from ....provider.doctor.boot_config import BootConfig, BootConfigs
from ....provider.doctor.examination import Examination, bastion_flows
from ....provider.doctor.likely_configs import likely_configs
from ....provider.machine import Machine
from ....provider.reader import prefetch
from ....state.nodes import group_record
from ..apply.profiles import with_profile
from ..live.reader import Reader
from ..live.snapshot import Snapshot
from ..machines.fleet import machines_among
from ..store import open_store
from .fleet import Fleet, LiveGroup, Template
from .launch import LiveLaunches
from .roles import role_hop
from .user_data import kube_env_in


class AwsExaminer:
    def __init__(self, aws: Aws, plan: Plan, settings: Settings) -> None:
        self._read = Reader(aws)
        self._plan = plan
        self._settings = settings
        cluster = plan.cluster
        self._fleet = fleet = Fleet(self._read, cluster.name)
        prefetch(lambda: fleet.groups, lambda: fleet.running)
        if not fleet.groups or not (vpc := fleet.vpc()):
            raise SlipwayError(
                f"{cluster.region} has no group or machine with the tag KubernetesCluster={cluster.name}. "
                "Check the manifest and the AWS account; plan.yml proves a cluster that is yet to be built."
            )
        self._snapshot = Snapshot(self._read, vpc, fleet.machine)
        self._configs = BootConfigs(partial(open_store, aws, settings, cluster.store, fleet.account), cluster)
        self._booted: dict[str, BootConfig] = {}
        self._values = Values()

    def examine(self) -> Examination:
        fleet = self._fleet
        snapshot = self._snapshot
        snapshot.read_ahead(self._read_configs, snapshot.balancers.modern, snapshot.network.managed_interfaces)
        staged = self._configs.stage_of(self._plan)
        plan = staged or self._plan
        self._find_values(plan)
        machines = Table(partial(fleet.machines, snapshot.network))
        world = replace(snapshot.world(), machines=machines, servers=Table(self._server))
        groups = [group for group in fleet.groups if group.role != Role.BASTION]
        paths = each(lambda group: (group.role, Path(group.name, "its config", tuple(self._boot_hops(group)))), groups)
        launches = LiveLaunches(self._read, plan, fleet, snapshot.network, self._settings)
        return Examination(
            plan=plan,
            is_mid_change=staged is not None,
            world=world,
            values=self._values,
            boots=list(self._booted.values()),
            unused=self._unused(plan),
            proofs=[*launches.proofs(), *boot_checks.boot_proofs(paths)],
            denied=self._read.denied,
            machines=self._machines,
        )

    def _machines(self) -> list[Machine]:
        try:
            return machines_among(self._fleet.instances, self._read.aws, self._plan)
        except UnseenError as error:
            raise SlipwayError(str(error)) from None

    def _boot(self, group: LiveGroup, template: Template) -> BootConfig:
        """Raise ValueError for user-data that cannot be read."""
        return self._configs.boot(group, kube_env_in(template.user_data) or {})

    def _read_configs(self) -> None:
        def read(group: LiveGroup) -> None:
            with suppress(ValueError):
                if template := self._fleet.template(group.description):
                    self._booted[group.name] = self._boot(group, template)

        groups = [group for group in self._fleet.groups if group.role != Role.BASTION]
        groups.sort(key=lambda group: group.role != Role.CONTROL_PLANE)
        # The first opens the store for the others, and its config tells what theirs are likely to be.
        each(read, groups[:1])
        for first in self._booted.values():
            if not first.by_kops:
                self._configs.expect(likely_configs(self._plan, first.config))
        each(read, groups[1:])
        self._configs.expect(dict(self._likely_records()))
        self._booted = dict(sorted(self._booted.items()))

    def _likely_records(self) -> Iterator[tuple[str, bytes]]:
        cluster = self._plan.cluster
        for group in cluster.groups_of(Role.NODE):
            boot = self._booted.get(group.name)
            if boot and boot.config_text and not boot.by_kops:
                record = group_record(group, sha256(boot.config_text).hexdigest())
                yield layout.group(group.name), record_text(with_profile(record, profile_name(cluster, group), {}))

    def _find_values(self, plan: Plan) -> None:
        with suppress(UnseenError):
            for balancer in plan.balancers:
                # During a change of class, there are two of one name.
                twins = sum(other.name == balancer.name for other in plan.balancers) > 1
                if name := self._snapshot.balancers.dns_name_of(balancer.name, balancer.kind if twins else ""):
                    self._values[references.load_balancer(balancer.role)] = name
        with suppress(UnseenError):
            for node in (machine for machine in self._fleet.running if machine.role == Role.CONTROL_PLANE):
                kinds = (references.private_address, references.ipv6_address, references.public_address)
                for kind, address in zip(kinds, (node.address(4), node.address(6), node.public), strict=True):
                    if address:
                        self._values[kind(node.owner)] = address.label

    def _unused(self, plan: Plan) -> list[str]:
        bastions = any(g.description["DesiredCapacity"] for g in self._fleet.groups if g.role == Role.BASTION)
        return [] if bastions else bastion_flows(plan)

    def _server(self, group: str) -> Server:
        if group in self._booted:
            return self._configs.server(self._booted[group], self._values)
        if any(live.name == group and live.role == Role.BASTION for live in self._fleet.groups):
            return server_of(Role.BASTION, "")
        raise UnseenError(f"What {group} boots with cannot be read.")

    def _boot_hops(self, group: LiveGroup) -> Iterator[Hop]:
        name = group.description["AutoScalingGroupName"]
        try:
            template = self._fleet.template(group.description)
        except UnseenError as error:
            yield unknown("config", name, str(error))
            return
        if template is None:
            yield failed("config", name, "The group's launch template is gone.", REBUILD)
        elif (boot := self._booted.get(group.name)) is None:
            yield failed("config", template.id, f"kube_env.yaml in {template.title} is damaged.", REBUILD)
        else:
            yield boot_checks.config_hop(self._configs, boot, template)
            yield from boot_checks.authority_hops(boot, template, self._booted.values())
            if group.role == Role.NODE:
                yield role_hop(self._read, self._configs, boot, template)
                yield boot_checks.skew_hop(boot, template, self._api_versions)

    @cached_property
    def _api_versions(self) -> dict[str, str]:
        """Each running API server's Kubernetes version, by the template that it started from."""
        versions = {}
        for group in self._fleet.groups:
            if group.name not in self._booted or group.role not in (Role.CONTROL_PLANE, Role.API_SERVER):
                continue
            for instance in group.description["Instances"]:
                version = ""
                with suppress(ValueError, UnseenError):
                    template = self._fleet.template(instance)
                    boot = self._boot(group, template) if template else None
                    # kOps overwrites a group's config, so an older template's is gone.
                    version = boot.kubernetes if boot and (not boot.by_kops or boot_checks.is_current(boot)) else ""
                if not instance["LifecycleState"].startswith("Terminat"):
                    versions[instance["InstanceId"]] = version
        return versions
