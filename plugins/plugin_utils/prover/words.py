"""What each cloud calls the things that the prover speaks of."""

from typing import NamedTuple


class Words(NamedTuple):
    network: str
    zone: str
    account: str
    # A pool's member, or a target group's target; and how one is added and removed.
    target: str
    add: str
    remove: str
    # What lets a caller in.
    opening: str
