"""The hosted zone that holds the cluster's records."""

from typing import Any

from .....module_utils.aws.records.model import Zone
from .....module_utils.aws.records.zones import ZoneNotFound, find_zone
from .....module_utils.aws.session import Aws
from .....module_utils.common.errors import SlipwayError
from ....core import references
from ....manifest.spec import Cluster, Dns
from ....model.checks import names_outside
from ....model.plan import Plan
from .context import AwsContext


def zone_selection(cluster: Cluster) -> dict[str, Any]:
    private = cluster.dns == Dns.PRIVATE
    if not cluster.dns_zone:
        return {"containing": cluster.name, "private": private}
    return {"name" if "." in cluster.dns_zone else "zone_id": cluster.dns_zone, "private": private}


def cluster_zone(aws: Aws, plan: Plan) -> Zone:
    try:
        zone = find_zone(aws, **zone_selection(plan.cluster))
    except ZoneNotFound as error:
        raise SlipwayError(f"{error} To do without DNS, set spec.topology.dns.type to None.") from None
    if outside := names_outside(plan, zone.name):
        raise SlipwayError(f"The zone {zone.name} cannot hold {', '.join(outside)}. Set dnsZone to one that can.")
    return zone


def ensure_association(context: AwsContext, zone: Zone) -> None:
    """A private zone answers only in the VPCs that it is associated with."""
    if not zone.private:
        return
    vpc = context.values.resolve(references.VPC)
    associated = [link["VPCId"] for link in context.aws.call("route53", "get_hosted_zone", Id=zone.id).get("VPCs", [])]
    if vpc not in associated and context.creates("zone_association", zone.name):
        request = {"HostedZoneId": zone.id, "VPC": {"VPCId": vpc, "VPCRegion": context.aws.region}}
        context.aws.briefly("InvalidVPCId", "route53", "associate_vpc_with_hosted_zone", **request)
