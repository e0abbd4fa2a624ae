"""The live cloud as the prover's world. Each part is read when a flow first crosses it."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .....module_utils.aws.batches import FILTER_VALUES, batched
from ....core import references
from ....core.references import Values
from ....model.plan import Plan
from ....prover.addresses import parsed
from ....prover.world import Interface, Table, UnseenError, World, unseen_world
from ....provider.reader import prefetch
from ..model import edge
from ..model.planned_network import AWS_WORDS
from .balancers import LiveBalancers
from .identities import permission
from .links import LiveLinks
from .network import LiveNetworks
from .reader import Reader
from .zones import LiveZones


class Snapshot:
    def __init__(
        self,
        read: Reader,
        vpc: str,
        machine: Callable[[str], Interface | None] = lambda __: None,
        planned_balancers: Collection[str] = (),
    ) -> None:
        """`vpc` is empty while there is none. `machine` finds one of the cluster's by its id or address."""
        self._read = read
        self._machine = machine
        self.networks = LiveNetworks(read, vpc)
        self.network = self.networks.home
        self._zones = LiveZones(read, vpc)
        self.balancers = LiveBalancers(read, self.networks, machine, planned_balancers)

    def read_ahead(self, *more: Callable[[], object]) -> None:
        """Make the calls that every cluster needs side by side."""
        network = self.network
        vpc = self.network.vpc
        tables = (network.resolver, network.route_table, network.acl, network.subnet, network.security_group)
        jobs = [*more, self._zones.own, self._zones.associated]
        jobs += [partial(table, vpc) for table in (*tables, network.endpoints)] if vpc else []
        prefetch(*jobs)

    def world(self) -> World:
        network = self.network
        networks = self.networks
        links = LiveLinks(self._read, networks)
        no_cluster = "The cluster's machines have not been read."
        return replace(
            unseen_world(no_cluster, self._read.aws.region, network.vpc, AWS_WORDS, groups_cover_pods=True),
            ranges=Table(lambda vpc: networks.of(vpc).ranges(vpc)),
            resolvers=Table(lambda vpc: networks.of(vpc).resolver(vpc)),
            subnet_ids=Table(lambda vpc: networks.of(vpc).subnet_ids()),
            private_zone_ids=Table(lambda vpc: frozenset(LiveZones(self._read, vpc).associated())),
            residents=Table(lambda key: self._resident(*key)),
            attachments=Table(links.attachment),
            peerings=Table(links.peering),
            transit_tables=Table(links.transit_table),
            subnets=Table(lambda key: networks.of_subnet(key).subnet(key)),
            route_tables=Table(lambda key: networks.of_subnet(key).route_table(key)),
            acls=Table(lambda key: networks.of_subnet(key).acl(key)),
            security_groups=Table(networks.security_group),
            prefix_lists=Table(network.prefix_list),
            nat_gateways=Table(networks.nat_gateway),
            target_groups=Table(self.balancers.target_group),
            certificates=Table(self.balancers.certificate),
            holders=Table(self._holder),
            balancers=Table(self.balancers.balancer),
            endpoints=Table(networks.endpoints),
            zones=Table(self._zones.zones),
            records=Table(self._zones.records),
            permissions=Table(lambda key: permission(self._read, *key)),
        )

    def _resident(self, vpc: str, address: str) -> Interface | None:
        network = self.networks.of(vpc)
        return self.balancers.node_at(network, address) or network.interface_at(address)

    def _holder(self, text: str) -> Interface | None:
        address = parsed(text)
        if address is None or not self.network.vpc:
            return None
        holder = self._machine(text) or self.balancers.node_at(self.network, text)
        inside = address.version == 4 and any(cidr.holds(address) for cidr in self.network.ranges(self.network.vpc))
        return holder or (self.network.interface_at(text) if inside else self.network.nat_gateway_at(text))


def lasting_world(read: Reader, plan: Plan, values: Values) -> World:
    """Return the world without the cluster's own rules: apply removes those that the Plan lacks."""
    planned = {values.resolve(references.load_balancer(item.role)) for item in plan.balancers}
    snapshot = Snapshot(read, values.get(references.VPC, ""), planned_balancers=planned)
    live = snapshot.world()
    groups = edge.security_groups(plan)
    ids = {group.id or values.resolve(references.security_group(group.label)) for group in groups}
    for batch in batched(sorted(group_id for group_id in ids if group_id.startswith("sg-")), FILTER_VALUES):
        with suppress(UnseenError):
            others = snapshot.network.rules_of_others(batch, plan.cluster.name)
            live = replace(live, security_groups=live.security_groups.under(others))
    return live
