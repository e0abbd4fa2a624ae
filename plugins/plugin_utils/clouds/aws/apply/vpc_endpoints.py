"""VPC endpoints, in a VPC that the cluster owns."""

from functools import partial

from .....module_utils.aws.session import Json
from .....module_utils.common.errors import SlipwayError
from ....core.waiting import each, wait_for
from ..live.ec2 import live_endpoints
from ..model.vpc_endpoints import VpcEndpoint, endpoints_of
from ..partitions import partition_of
from .context import AwsContext


def ensure_endpoints(context: AwsContext) -> None:
    """Return once all of them serve, since machines cannot come up before."""
    if not endpoints_of(context.plan.cluster):
        return
    each(partial(_endpoint, context, _live(context)), endpoints_of(context.plan.cluster))
    if not context.preview:
        wait_for("the VPC endpoints", partial(_not_serving, context), context.timeout, context.say)


def remove_unused_endpoints(context: AwsContext) -> None:
    """A run that plans none leaves all alone: forgetting the variable must not cut the machines off."""
    planned = {endpoint.name for endpoint in endpoints_of(context.plan.cluster)}
    if not planned:
        return
    for name, endpoint in _live(context).items():
        if name not in planned and context.deletes("vpc_endpoint", name):
            context.ec2("delete_vpc_endpoints", VpcEndpointIds=[endpoint["VpcEndpointId"]])


def _live(context: AwsContext) -> dict[str, Json]:
    return live_endpoints(context.aws, context.plan.cluster.name)


def _not_serving(context: AwsContext) -> list[str]:
    states = {name: endpoint["State"].lower() for name, endpoint in _live(context).items()}
    names = [endpoint.name for endpoint in endpoints_of(context.plan.cluster)]
    return [f"{name} is {states.get(name, 'not listed')}" for name in names if states.get(name) != "available"]


def _endpoint(context: AwsContext, live: dict[str, Json], planned: VpcEndpoint) -> None:
    request = context.values.resolve(planned.request)
    # Subnets may share a route table.
    lists = {key: sorted(set(ids)) for key, ids in request.items() if isinstance(ids, list)}
    if planned.name in live:
        _update(context, planned, live[planned.name], lists)
        return
    service = None if context.preview else _service_name(context, planned.service, request["VpcEndpointType"])
    context.create(planned, {"service": planned.service, "subnets": planned.subnets}, ServiceName=service, **lists)


def _update(context: AwsContext, planned: VpcEndpoint, live: Json, lists: dict[str, list[str]]) -> None:
    """Other people's route tables and groups stay. Subnets cannot, as a zone has only one."""
    context.values[planned.id] = live["VpcEndpointId"]
    have = {**live, "SecurityGroupIds": [group["GroupId"] for group in live.get("Groups", [])]}
    request: Json = {f"Add{key}": sorted(set(ids) - set(have.get(key, []))) for key, ids in lists.items()}
    if "SubnetIds" in lists:
        request["RemoveSubnetIds"] = sorted(set(have["SubnetIds"]) - set(lists["SubnetIds"]))
    request["PrivateDnsEnabled"] = planned.request.get("PrivateDnsEnabled") and not have.get("PrivateDnsEnabled")
    request = {key: value for key, value in request.items() if value}
    if context.updates(planned.kind, planned.name, {}, request):
        context.ec2("modify_vpc_endpoint", VpcEndpointId=planned.id, **request)
    context.retag(planned.kind, planned.name, live, planned.tags)


def _service_name(context: AwsContext, service: str, kind: str) -> str:
    """Outside the commercial partition the name's start differs, and not alike for every service."""
    region = context.plan.cluster.region
    if partition_of(region).dns_suffix == "amazonaws.com":
        return f"com.amazonaws.{region}.{service}"
    for offer in context.aws.pages("ec2", "describe_vpc_endpoint_services", "ServiceDetails"):
        kinds = [entry["ServiceType"] for entry in offer["ServiceType"]]
        if offer["Owner"] == "amazon" and offer["ServiceName"].endswith(f".{region}.{service}") and kind in kinds:
            return str(offer["ServiceName"])
    raise SlipwayError(f"{region} has no VPC endpoint for {service}. Give the subnets a route to the internet.")
