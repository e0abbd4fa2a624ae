"""The VPC endpoints that stand in for the internet: one for each AWS service that the machines call."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from ....core import references
from ....manifest.spec import Cluster, Role
from ....model.names import owned_tags
from ....model.outbound import Outbound
from ..partitions import partition_of
from .plain import Resource

GATEWAY_SERVICE = "s3"
# An image's layers come from S3, and its login from ECR's API.
_ECR = ("ecr.dkr", "ecr.api", GATEWAY_SERVICE)
_SERVICES = ("autoscaling", "ec2", "ecr", "elasticloadbalancing", "kms", "s3", "sqs", "sts")
_HOSTS = {"ecr.dkr": "dkr.ecr", "ecr.api": "api.ecr"}


@dataclass(frozen=True)
class VpcEndpoint(Resource):
    """Its request lacks the service's full name, which only AWS knows outside the commercial partition."""

    service: str
    # The subnets that an interface endpoint is in, or those whose route tables lead to a gateway endpoint.
    subnets: tuple[str, ...]


@dataclass(frozen=True)
class AwsSpec:
    """`Cluster.cloud_spec` on AWS, once slipway_vpc_endpoints is on."""

    endpoints: tuple[VpcEndpoint, ...]


def endpoint_group_name(cluster: Cluster) -> str:
    return f"endpoints.{cluster.name}"


def endpoints_of(cluster: Cluster) -> tuple[VpcEndpoint, ...]:
    return cluster.cloud_spec.endpoints if isinstance(cluster.cloud_spec, AwsSpec) else ()


def with_private_endpoints(cluster: Cluster, outbound: list[Outbound]) -> Cluster:
    endpoints = _build_endpoints(cluster, outbound)
    return replace(_around_the_proxy(cluster, endpoints), cloud_spec=AwsSpec(tuple(endpoints)))


def _build_endpoints(cluster: Cluster, outbound: Iterable[Outbound]) -> list[VpcEndpoint]:
    groups = [group for group in cluster.groups if group.role != Role.BASTION]
    subnets = {subnet.name: subnet for group in groups for subnet in group.subnets if subnet.cidr}
    # An interface endpoint takes one subnet in a zone, and none in a Local Zone.
    by_zone = {
        subnet.zone: name
        for name, subnet in sorted(subnets.items(), reverse=True)
        if len(subnet.zone) == len(cluster.region) + 1
    }
    services = {service for call in outbound for url in call.urls for service in _services(url, cluster.region)}
    endpoints = []
    for service in sorted(services):
        name = f"{service}.{cluster.name}"
        request: dict[str, Any] = {"VpcId": references.VPC}
        if service == GATEWAY_SERVICE:
            places = tuple(sorted(subnets))
            request["VpcEndpointType"] = "Gateway"
            request["RouteTableIds"] = [references.route_table_of(subnet) for subnet in places]
        else:
            places = tuple(sorted(by_zone.values()))
            request["VpcEndpointType"] = "Interface"
            request["SubnetIds"] = [references.subnet_id(subnet) for subnet in places]
            request["SecurityGroupIds"] = [references.security_group(endpoint_group_name(cluster))]
            request["PrivateDnsEnabled"] = True
        own_id = references.reference("vpc_endpoint", name)
        endpoints.append(VpcEndpoint("vpc_endpoint", name, own_id, request, owned_tags(cluster, name), service, places))
    return endpoints


def _around_the_proxy(cluster: Cluster, endpoints: list[VpcEndpoint]) -> Cluster:
    if cluster.proxy is None:
        return cluster
    domain = f"{cluster.region}.{partition_of(cluster.region).dns_suffix}"
    hosts = (f"{_HOSTS.get(endpoint.service, endpoint.service)}.{domain}" for endpoint in endpoints)
    excludes = tuple(dict.fromkeys((*cluster.proxy.excludes, *hosts)))
    return replace(cluster, proxy=replace(cluster.proxy, excludes=excludes))


def _services(url: str, region: str) -> tuple[str, ...]:
    domain = re.escape(f"{region}.{partition_of(region).dns_suffix}")
    match = re.fullmatch(rf"(?:.*\.)?([a-z0-9]+)[.-]{domain}", urlsplit(url).hostname or "")
    # A mirror may be behind a load balancer's own name, which is no service.
    if match is None or match[1] not in _SERVICES:
        return ()
    return _ECR if match[1] == "ecr" else (match[1],)
