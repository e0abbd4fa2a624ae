"""A cluster whose cloud is Terraform's. terraform.yml then writes its store, and apply only looks."""

from ....module_utils.common.changes import Change
from ....module_utils.common.errors import SlipwayError
from ...core.findings import Findings
from ...core.wording import abridged

# The kinds whose updates change where traffic goes, or what machines are told.
_OF_PATHS = ("dns_record", "listener", "pool_member", "record", "state")


def unapplied(changes: list[Change]) -> list[Change]:
    """Return what machines and callers would miss. Any other difference may be an override of the user's."""
    return [
        change
        for change in changes
        if change.action == "create"
        or (change.action == "update" and (change.kind in _OF_PATHS or "UserData" in (change.after or {})))
    ]


def require_applied(changes: list[Change], findings: Findings) -> None:
    if missing := unapplied(changes):
        raise SlipwayError(
            f"Terraform has this cluster's cloud, and it lags behind the manifest: {listed(missing)}. Run "
            "terraform.yml and apply its files, and then this again; or set slipway_cloud_by to slipway, and give up "
            "Terraform."
        )
    if changes:
        findings.warning("left-to-terraform", "slipway_cloud_by", f"These are left to Terraform: {listed(changes)}.")


def listed(changes: list[Change]) -> str:
    return abridged(sorted(map(str, changes)), 5)
