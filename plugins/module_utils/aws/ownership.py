"""Who made a thing, and so who may purge it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from .problems import choice_problems

Purge = Literal["none", "owned", "all"]

PURGE_CHOICES = ("none", "owned", "all")
OWNER_TAG = "slipway:owner"


@dataclass(frozen=True)
class Ownership:
    """What a run creates is marked with `owner`. Of what it does not list, `purge` says which is removed."""

    owner: str | None
    purge: Purge

    @property
    def tags(self) -> dict[str, str]:
        return {OWNER_TAG: self.owner} if self.owner else {}

    def owns(self, tags: Mapping[str, str]) -> bool:
        return self.owner is not None and tags.get(OWNER_TAG) == self.owner

    def purges(self, owned: bool) -> bool:
        return self.purge == "all" or (self.purge == "owned" and owned)

    def problems(self) -> list[str]:
        problems = choice_problems("purge", self.purge, PURGE_CHOICES)
        if self.purge == "owned" and self.owner is None:
            problems.append("purge is owned, but there is no owner. Set owner to a name that only this task uses.")
        if self.owner is not None and not re.fullmatch(r"[A-Za-z0-9_.:/=+@-]{1,255}", self.owner):
            problems.append(f"owner is {self.owner!r}. Use 1 to 255 letters, digits and characters of _.:/=+@-")
        return problems
