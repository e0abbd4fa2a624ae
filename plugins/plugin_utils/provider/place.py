"""A cluster stays in its cloud, account and region. A run that is aimed elsewhere is refused."""

from dataclasses import replace

from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.store import layout
from ...module_utils.common.store.base import Store, read_record
from ..manifest.dialect import Dialect
from ..manifest.spec import Cluster
from .traces import Place, Traces


class WrongPlaceError(SlipwayError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def is_built(store: Store) -> bool:
    """Return False for a store that is empty, or holds only what destroy.yml leaves."""
    return store.get(layout.API_ENDPOINTS) is not None or bool(store.list(layout.GROUPS))


def require_same_place(traces: Traces, cluster: Cluster) -> None:
    store = traces.store
    record = read_record(store, layout.CLUSTER) or {}
    if record.get("cluster") != cluster.name:
        return
    aimed = traces.place
    home = Place(record.get("cloud", ""), record.get("account", ""), record.get("region", ""))
    if home == aimed or not is_built(store):
        return
    if not home.cloud:
        home = traces.unrecorded_place()
    if difference := _difference(home, aimed, cluster.dialect):
        field, where, remedy = difference
        raise WrongPlaceError(
            field,
            f"{store.url} records that {cluster.name} is {where}. {remedy} To move the cluster, run destroy.yml "
            "where it is, and then build it anew.",
        )


def _difference(home: Place, aimed: Place, dialect: Dialect) -> tuple[str, str, str] | None:
    """Return the field at fault, the two places in words, and the remedy."""
    home = replace(aimed, **{part: value for part, value in vars(home).items() if value})
    if home.cloud != aimed.cloud:
        return "spec.cloudProvider", f"on {home.cloud}, and the manifest says {aimed.cloud}", "Put the manifest back."
    if home.account != aimed.account:
        noun = dialect.account
        where = f"in the {noun} {home.account}, region {home.region}, and the credentials are for {aimed.account}"
        return f"slipway_{home.cloud}", where, f"Use that {noun}'s credentials."
    if aimed.region and home.region != aimed.region:
        remedy = "Put the subnets' zones back." if dialect.has_zonal_subnets else "Give the subnets that region."
        return "spec.subnets", f"in the region {home.region}, and this run is aimed at {aimed.region}", remedy
    return None
