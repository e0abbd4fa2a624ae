"""The store's record of the ways in. It is written before the cloud is, so a run that is cut off leaves it true."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.store import layout
from ...module_utils.common.store.base import Store, read_record, record_text
from ..core.settings import Settings
from ..model.api_endpoints import DIRECT, MOVABLE, ApiEndpoints, ApiPath, BalancerState, api_endpoints_of
from ..model.flows import ADMIN_TO_API
from ..model.plan import Plan, build_plan


@dataclass(frozen=True)
class MigrationState:
    ways: ApiEndpoints
    # Whether resolvers may still give what a name led to before.
    names_cached: bool = False
    # The classes of the API balancers that serve no path any more, and may still exist.
    retired: tuple[str, ...] = ()
    # The groups of new members that callers have not been told of yet.
    joining: tuple[str, ...] = ()

    def text(self) -> bytes:
        ways = self.ways
        record = {
            "has_dns": ways.has_dns,
            "dialled": [path._asdict() for path in sorted(ways.dialled.values())],
            "open": [path._asdict() for path in sorted(ways.open)],
            "balancers": {via: asdict(front) for via, front in ways.fronts.items()},
            "served": sorted(ways.served),
            "names_cached": self.names_cached,
            "retired": self.retired,
            **({"joining": self.joining} if self.joining else {}),
        }
        return record_text(record)


def read_migration_state(store: Store) -> MigrationState | None:
    record = read_record(store, layout.API_ENDPOINTS)
    if record is None:
        return None
    try:
        dialled, paths = ([ApiPath(**path) for path in record[key]] for key in ("dialled", "open"))
        fronts = {
            via: BalancerState(**{**front, "worker_ranges": tuple(front["worker_ranges"])})
            for via, front in record["balancers"].items()
        }
        by_flow = {path.flow: path for path in dialled}
        if set(by_flow) == set(MOVABLE) and {path.via for path in paths} <= {DIRECT, *fronts}:
            ways = ApiEndpoints(
                record["has_dns"], by_flow, frozenset([*dialled, *paths]), fronts, frozenset(record["served"])
            )
            return MigrationState(
                ways, record["names_cached"], tuple(record["retired"]), tuple(record.get("joining", ()))
            )
    except (KeyError, TypeError, AttributeError):
        pass
    raise SlipwayError(
        f"{layout.API_ENDPOINTS} in the state store {store.url} is damaged. Restore it; or, if the last site.yml "
        "ran to its end with no warning, delete it."
    )


def with_class_in_service(plan: Plan, journal: MigrationState, settings: Settings) -> Plan:
    """A manifest that names no class keeps the balancer that is dialled, even while there are two."""
    balancer = plan.cluster.api.balancer
    dialled = journal.ways.dialled[ADMIN_TO_API].via
    if balancer is None or balancer.stated_class or dialled in (DIRECT, *api_endpoints_of(plan).fronts):
        return plan
    return replace(
        build_plan(plan.cluster, plan.cloud, settings, classic_in_service=dialled == "classic"), addons=plan.addons
    )
