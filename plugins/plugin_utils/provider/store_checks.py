"""Whether a bucket or container is fit to hold a cluster's keys."""

from typing import Protocol, runtime_checkable

from ...module_utils.common.store.base import Store
from ..core.findings import Findings

FIELD = "spec.configBase"


@runtime_checkable
class Inspectable(Protocol):
    def inspect(self, findings: Findings) -> None:
        """Report a store that is public as an error, and one that keeps no old versions as a warning."""


def check_store(store: Store, findings: Findings) -> None:
    if isinstance(store, Inspectable):
        store.inspect(findings)


def warn_of_no_versions(findings: Findings, place: str, command: str) -> None:
    message = f"{place} keeps no old versions, so a key or a backup that is deleted or overwritten is lost."
    findings.warning("unversioned-store", FIELD, f"{message} Turn versioning on: `{command}`.")
