"""Prove a live cluster's flows. Nothing is written, to the cloud or to the store."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ...module_utils.errors import SlipwayError
from ..aws.connection import connect
from ..aws.live.reader import Reader
from ..aws.live.snapshot import Snapshot
from ..aws.proof import report_denials
from ..aws.store import open_store
from ..manifest.findings import Findings
from ..manifest.spec import Role
from ..model import references
from ..model.claims import build_claims
from ..model.plan import Plan
from ..model.references import Values
from ..model.servers import server_of
from ..prover.claims import Claim
from ..prover.verdicts import Hop, Path, Proof, failed, unknown
from ..prover.world import Server, Table, UnseenError
from ..proving import prove_all, report
from ..settings import Settings
from ..waiting import each, together
from . import boot_checks
from .boots import Boot, Boots
from .dials import as_booted
from .fleet import Fleet, LiveGroup
from .probed_flows import with_probes

BOOT_FLOWS = {Role.CONTROL_PLANE: "members-boot", Role.API_SERVER: "api-servers-boot", Role.NODE: "workers-boot"}
# kOps keeps more of the members' ports from the workers than Slipway does.
ONLY_SLIPWAYS = ("pods-workers-to-members-tcp", "pods-workers-to-api-servers-tcp")


@dataclass(frozen=True)
class Diagnosis:
    proofs: list[Proof]
    claims: list[Claim]
    ca_bundle: str


def diagnose(plan: Plan, settings: Settings, findings: Findings) -> None:
    read = Reader(connect(settings, plan.cluster.region))
    try:
        diagnosis = _Doctor(read, plan, settings).examine()
    except UnseenError as error:
        raise SlipwayError(f"{error} Without that, the cluster cannot be found. Allow it.") from None
    proofs = diagnosis.proofs
    if settings.probe_hosts:
        proofs = with_probes(plan, settings, proofs, diagnosis.claims, diagnosis.ca_bundle)
    report(proofs, settings, findings)
    report_denials(read, findings)


class _Doctor:
    def __init__(self, read: Reader, plan: Plan, settings: Settings) -> None:
        self._read, self._plan, cluster = read, plan, plan.cluster
        self._fleet = fleet = Fleet(read, cluster.name)
        together(*(partial(_if_seen, fleet, name) for name in ("groups", "running")))
        if not fleet.groups or not (vpc := fleet.vpc()):
            raise SlipwayError(
                f"{cluster.region} has no group or machine with the tag KubernetesCluster={cluster.name}. "
                "Check the manifest and the AWS account; plan.yml proves a cluster that is yet to be built."
            )
        self._snapshot = Snapshot(read, vpc, fleet.machine)
        # An ARN's fifth field is the account.
        account = fleet.groups[0].description["AutoScalingGroupARN"].split(":")[4]
        self._boots = Boots(partial(open_store, read.aws, settings, cluster.store, account), cluster.name)
        self._booted: dict[str, Boot] = {}
        self._values = Values()

    def examine(self) -> Diagnosis:
        fleet, snapshot, plan = self._fleet, self._snapshot, self._plan
        snapshot.read_ahead(self._read_boots, snapshot.balancers.modern, snapshot.network.managed_interfaces)
        self._find_values()
        world = replace(
            snapshot.world(), machines=Table(partial(fleet.machines, snapshot.network)), servers=Table(self._server)
        )
        claims = list(self._claims())
        proofs = [*prove_all(world, plan, self._values, claims), *self._boot_proofs()]
        return Diagnosis(proofs, claims, next((boot.ca_bundle for boot in self._of(Role.CONTROL_PLANE)), ""))

    def _of(self, *roles: Role) -> list[Boot]:
        return [boot for boot in self._booted.values() if boot.group.role in roles]

    def _read_boots(self) -> None:
        def read(group: LiveGroup) -> None:
            with suppress(ValueError):
                if template := self._fleet.template(group.description):
                    self._booted[group.name] = self._boots.boot(group, template)

        groups = [group for group in self._fleet.groups if group.role != Role.BASTION]
        # The first opens the store for the others.
        each(read, groups[:1])
        each(read, groups[1:])
        self._booted = dict(sorted(self._booted.items()))

    def _find_values(self) -> None:
        with suppress(UnseenError):
            for balancer in self._plan.balancers:
                if name := self._snapshot.balancers.dns_name_of(balancer.name):
                    self._values[references.load_balancer(balancer.role)] = name
        with suppress(UnseenError):
            for member in (machine for machine in self._fleet.running if machine.role == Role.CONTROL_PLANE):
                kinds = (references.private_address, references.ipv6_address, references.public_address)
                for kind, address in zip(kinds, (member.address(4), member.address(6), member.public), strict=True):
                    self._values.update({kind(member.owner): address.label} if address else {})

    def _claims(self) -> Iterator[Claim]:
        by_kops = any(boot.by_kops for boot in self._booted.values())
        bastions = any(g.description["DesiredCapacity"] for g in self._fleet.groups if g.role == Role.BASTION)
        for claim in build_claims(self._plan, self._values):
            unused = Role.BASTION in (claim.source, claim.destination) and not bastions
            if not unused and not (by_kops and claim.name in ONLY_SLIPWAYS):
                yield as_booted(claim, self._of(Role.NODE), self._plan.cluster.name)

    def _server(self, group: str) -> Server:
        if group in self._booted:
            return self._boots.server(self._booted[group], self._values)
        if any(one.name == group and one.role == Role.BASTION for one in self._fleet.groups):
            return server_of(Role.BASTION, "")
        raise UnseenError(f"What {group} boots with cannot be read.")

    def _boot_proofs(self) -> Iterator[Proof]:
        for role, name in BOOT_FLOWS.items():
            groups = [group for group in self._fleet.groups if group.role == role]
            paths = each(lambda group: Path(group.name, "its config", tuple(self._boot_hops(group))), groups)
            yield from [Proof(name, role, "config", "all", (), tuple(paths))] if paths else []

    def _boot_hops(self, group: LiveGroup) -> Iterator[Hop]:
        name = group.description["AutoScalingGroupName"]
        try:
            template = self._fleet.template(group.description)
        except UnseenError as error:
            yield unknown("config", name, str(error))
            return
        if template is None:
            yield failed("config", name, "The group's launch template is gone.", boot_checks.REBUILD)
        elif (boot := self._booted.get(group.name)) is None:
            yield failed("config", template.id, f"kube_env.yaml in {template.title} is damaged.", boot_checks.REBUILD)
        else:
            yield boot_checks.config_hop(self._boots, boot, template)
            yield from boot_checks.authority_hops(boot, template, self._of(Role.CONTROL_PLANE))
            if group.role == Role.NODE:
                yield boot_checks.role_hop(self._read, self._boots, boot, template)
                yield boot_checks.skew_hop(boot, template, dict(self._running_api_servers()))

    def _running_api_servers(self) -> Iterator[tuple[str, str]]:
        """Yield each one's Kubernetes version, by the template that it started from."""
        for group in (boot.group for boot in self._of(Role.CONTROL_PLANE, Role.API_SERVER)):
            for instance in group.description["Instances"]:
                version = ""
                with suppress(ValueError, UnseenError):
                    template = self._fleet.template(instance)
                    boot = self._boots.boot(group, template) if template else None
                    # kOps overwrites a group's config, so an older template's is gone.
                    version = boot.kubernetes if boot and (not boot.by_kops or boot_checks.is_current(boot)) else ""
                if not instance["LifecycleState"].startswith("Terminat"):
                    yield instance["InstanceId"], version


def _if_seen(fleet: Fleet, name: str) -> None:
    with suppress(UnseenError):
        getattr(fleet, name)
