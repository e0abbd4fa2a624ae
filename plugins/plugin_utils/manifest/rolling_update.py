"""rollingUpdate: how many of a group's machines may be replaced at once."""

from .layers import Layers
from .section import Section
from .spec import Role, RollingUpdate


def read_rolling_update(cluster: Section, group: Section, role: Role) -> RollingUpdate:
    layers = Layers(cluster, group).child("rollingUpdate")
    surge = _amount(layers, "maxSurge")
    unavailable = _amount(layers, "maxUnavailable")
    if role == Role.CONTROL_PLANE and "maxSurge" in layers.group and surge.strip("0%"):
        message = "A control-plane node needs its predecessor's address and volumes, so it cannot surge. Remove this."
        layers.group.error("maxSurge", "conflict", message)
    if role == Role.NODE and surge and not surge.strip("0%") and unavailable and not unavailable.strip("0"):
        message = "With maxUnavailable at zero too, no machine could ever be replaced. Raise one of them."
        layers.source("maxSurge").error("maxSurge", "conflict", message)
    return RollingUpdate(surge, unavailable, layers.get("drainAndTerminate", True))


def _amount(layers: Layers, key: str) -> str:
    return layers.source(key).matching(key, r"\d{1,9}%?", "a number of machines or a percentage, such as 2 or 25%")
