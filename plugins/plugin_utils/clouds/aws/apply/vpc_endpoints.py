"""VPC endpoints, in a VPC that the cluster owns."""

from __future__ import annotations

from functools import partial

from .....module_utils.aws.security_groups.reconcile import reconcile_security_groups
from .....module_utils.aws.session import Json
from .....module_utils.aws.tags import tag_list
from .....module_utils.common.changes import Change, differing
from .....module_utils.common.errors import SlipwayError
from ....core import references
from ....core.waiting import each, wait_for
from ..live.ec2 import live_endpoints, tags_of
from ..model.edge import endpoint_group
from ..model.vpc_endpoints import VpcEndpoint, endpoints_of
from ..partitions import partition_of
from .context import AwsContext


def ensure_endpoints(run: AwsContext) -> None:
    """Return once all of them serve, since machines cannot come up before."""
    if not endpoints_of(run.plan.cluster):
        return
    group = _security_group(run)
    live = _live(run)
    each(partial(_endpoint, run, group, live), endpoints_of(run.plan.cluster))
    if not run.preview:
        wait_for("the VPC endpoints", partial(_not_serving, run), run.timeout, run.say)


def remove_unused_endpoints(run: AwsContext) -> None:
    """A run that plans none leaves all alone: forgetting the variable must not cut the machines off."""
    planned = {endpoint.name for endpoint in endpoints_of(run.plan.cluster)}
    for name, endpoint in (_live(run) if planned else {}).items():
        if name not in planned and run.makes(Change("delete", "vpc_endpoint", name, {}, None)):
            run.ec2("delete_vpc_endpoints", VpcEndpointIds=[endpoint["VpcEndpointId"]])


def _live(run: AwsContext) -> dict[str, Json]:
    return live_endpoints(run.aws, run.plan.cluster.name)


def _not_serving(run: AwsContext) -> list[str]:
    states = {name: endpoint["State"].lower() for name, endpoint in _live(run).items()}
    names = [endpoint.name for endpoint in endpoints_of(run.plan.cluster)]
    return [f"{name} is {states.get(name, 'not listed')}" for name in names if states.get(name) != "available"]


def _security_group(run: AwsContext) -> str:
    cluster = run.plan.cluster
    group = endpoint_group(cluster)
    vpc = run.values.resolve(references.VPC)
    result = reconcile_security_groups(
        run.aws, [group], vpc_id=vpc, owner=cluster.name, purge="owned", check=run.preview
    )
    run.note(*result.changes)
    return result.ids[group.label]


def _endpoint(run: AwsContext, group: str, live: dict[str, Json], planned: VpcEndpoint) -> None:
    place = references.route_table_of if planned.is_gateway else references.subnet_id
    places = sorted({run.values.resolve(place(subnet)) for subnet in planned.subnets})
    lists = {"RouteTableIds": places} if planned.is_gateway else {"SubnetIds": places, "SecurityGroupIds": [group]}
    private_dns = {} if planned.is_gateway else {"PrivateDnsEnabled": True}
    endpoint = live.get(planned.name)
    if endpoint is not None:
        _update(run, planned, endpoint, lists, private_dns)
    elif run.creates("vpc_endpoint", planned.name, service=planned.service, subnets=planned.subnets):
        kind = "Gateway" if planned.is_gateway else "Interface"
        request = {"VpcEndpointType": kind, "ServiceName": _service_name(run, planned.service, kind)}
        run.create_tagged(
            "create_vpc_endpoint", "vpc-endpoint", planned.tags, VpcId=references.VPC, **request, **lists, **private_dns
        )


def _update(
    run: AwsContext, planned: VpcEndpoint, live: Json, lists: dict[str, list[str]], switches: dict[str, bool]
) -> None:
    """Other people's route tables and groups stay. Subnets cannot, as a zone has only one."""
    have = {**live, "SecurityGroupIds": [group["GroupId"] for group in live.get("Groups", [])]}
    request: Json = {f"Add{key}": sorted(set(ids) - set(have.get(key, []))) for key, ids in lists.items()}
    if "SubnetIds" in lists:
        request["RemoveSubnetIds"] = sorted(set(have["SubnetIds"]) - set(lists["SubnetIds"]))
    request.update({key: True for key in switches if not have.get(key)})
    request = {key: value for key, value in request.items() if value}
    if run.updates("vpc_endpoint", planned.name, {}, request):
        run.ec2("modify_vpc_endpoint", VpcEndpointId=live["VpcEndpointId"], **request)
    lacking = differing(tags_of(live), planned.tags)
    if run.updates("vpc_endpoint", planned.name, {}, {"tags": lacking or None}):
        run.ec2("create_tags", Resources=[live["VpcEndpointId"]], Tags=tag_list(lacking))


def _service_name(run: AwsContext, service: str, kind: str) -> str:
    """Outside the commercial partition the name's start differs, and not alike for every service."""
    region = run.plan.cluster.region
    if partition_of(region).dns_suffix == "amazonaws.com":
        return f"com.amazonaws.{region}.{service}"
    for offer in run.aws.pages("ec2", "describe_vpc_endpoint_services", "ServiceDetails"):
        kinds = [entry["ServiceType"] for entry in offer["ServiceType"]]
        if offer["Owner"] == "amazon" and offer["ServiceName"].endswith(f".{region}.{service}") and kind in kinds:
            return str(offer["ServiceName"])
    raise SlipwayError(f"{region} has no VPC endpoint for {service}. Give the subnets another way out.")
