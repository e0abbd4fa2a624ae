"""What a group may buy: mixed instances policies and spot instances."""

from ...errors import require
from ...messages import Json

_LOWEST_PRICE = "lowest-price"
_DISTRIBUTION = {
    "OnDemandAllocationStrategy": "prioritized",
    "OnDemandBaseCapacity": 0,
    "OnDemandPercentageAboveBaseCapacity": 100,
    "SpotAllocationStrategy": _LOWEST_PRICE,
}


def updated_policy(former: Json, given: Json) -> Json:
    """What an update leaves out stays as it was, and an empty price removes the price."""
    launch = former.get("LaunchTemplate", {}) | given.get("LaunchTemplate", {})
    overrides, stated = launch.get("Overrides", []), given.get("InstancesDistribution", {})
    by_size = [each for each in overrides if "InstanceRequirements" in each]
    require(len(by_size) in (0, len(overrides)), "ValidationError", "Give instance types or requirements, not both.")
    defaults = _DISTRIBUTION | ({"OnDemandAllocationStrategy": _LOWEST_PRICE} if by_size else {})
    distribution = defaults | former.get("InstancesDistribution", {}) | stated
    ordered = any(str(value).endswith("prioritized") for value in distribution.values())
    require(not (by_size and ordered), "ValidationError", "Types that are chosen by requirements have no priority.")
    if distribution["SpotAllocationStrategy"] == _LOWEST_PRICE:
        distribution.setdefault("SpotInstancePools", 2)
    else:
        require("SpotInstancePools" not in stated, "ValidationError", f"Only {_LOWEST_PRICE} takes SpotInstancePools.")
        distribution.pop("SpotInstancePools", None)
    kept = {name: value for name, value in distribution.items() if value != ""}
    return {"LaunchTemplate": launch, "InstancesDistribution": kept}


def check_market(settings: Json, template_data: Json) -> None:
    market = template_data.get("InstanceMarketOptions", {})
    mixed, spot = settings.get("MixedInstancesPolicy"), market.get("SpotOptions", {})
    require(not (market and mixed), "InvalidParameterCombination", "A mixed policy takes no template for spot.")
    lasting = spot.get("SpotInstanceType") == "persistent"
    ends = spot.get("InstanceInterruptionBehavior", "terminate") == "terminate"
    require(ends and not lasting, "InvalidParameterCombination", "A group makes one-time spot requests only.")
    on_demand = (mixed or {}).get("InstancesDistribution", {}).get("OnDemandPercentageAboveBaseCapacity", 100) == 100
    pooled = "WarmPoolConfiguration" in settings
    require(not pooled or (on_demand and not market), "ValidationError", "A warm pool holds no spot instances.")
