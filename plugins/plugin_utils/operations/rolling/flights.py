"""The stages of a machine on its way out of service or into it."""

from enum import StrEnum
from typing import TypedDict


class Stage(StrEnum):
    # An old machine's, in their order.
    WITHDRAWING = "withdrawing"
    DRAINING = "draining"
    ENDING = "ending"
    # A successor's.
    JOINING = "joining"
    ENTERING = "entering"


NEXT: dict[str, Stage] = {
    Stage.WITHDRAWING: Stage.DRAINING,
    Stage.DRAINING: Stage.ENDING,
    Stage.JOINING: Stage.ENTERING,
}
REVERSIBLE = (Stage.WITHDRAWING, Stage.DRAINING)
OUT = (*REVERSIBLE, Stage.ENDING)
NEW = (Stage.JOINING, Stage.ENTERING)
# These ask the cloud, which is asked less often than the API.
IN_CLOUD = (Stage.WITHDRAWING, Stage.ENDING, Stage.ENTERING)
GOALS: dict[str, str] = {
    Stage.WITHDRAWING: "the balancers",
    Stage.DRAINING: "the pods to leave",
    Stage.ENDING: "the old machines to end",
    Stage.JOINING: "the new machines",
    Stage.ENTERING: "the balancers",
}


class Flight(TypedDict):
    group: str
    stage: str
    since: float
