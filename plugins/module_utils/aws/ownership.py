"""Which task created a resource, and so which may purge it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

Purge = Literal["none", "owned", "all"]

OWNER_TAG = "slipway:owner"


@dataclass(frozen=True)
class Ownership:
    """A run marks what it creates with `owner`. `purge` says which of the unlisted resources it removes."""

    owner: str | None
    purge: Purge

    @property
    def tags(self) -> dict[str, str]:
        return {OWNER_TAG: self.owner} if self.owner else {}

    def owns(self, tags: Mapping[str, str]) -> bool:
        return self.owner is not None and tags.get(OWNER_TAG) == self.owner

    def purges(self, owned: bool) -> bool:
        return self.purge == "all" or (self.purge == "owned" and owned)

    def problems(self) -> Iterator[str]:
        if self.purge == "owned" and self.owner is None:
            yield "purge is owned, but there is no owner. Set owner to a name that only this task uses."
        if self.owner is not None and not re.fullmatch(r"[A-Za-z0-9_.:/=+@-]{1,255}", self.owner):
            yield f"owner is {self.owner!r}. Use 1 to 255 letters, digits and characters of _.:/=+@-"
