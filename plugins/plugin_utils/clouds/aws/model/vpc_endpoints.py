"""The VPC endpoints that stand in for the internet: one for each AWS service that the machines call."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast
from urllib.parse import urlsplit

from .....module_utils.common.egress import DEFAULT_PORTS
from ....manifest.spec import Cluster, Role
from ....model.names import owned_tags
from ....model.outbound import Outbound
from ..partitions import partition_of

GATEWAY_SERVICE = "s3"
PORT = DEFAULT_PORTS["https"]
# An image's layers come from S3, and its login from ECR's API.
_ECR = ("ecr.dkr", "ecr.api", GATEWAY_SERVICE)
_SERVICES = ("autoscaling", "ec2", "ecr", "elasticloadbalancing", "kms", "s3", "sqs", "sts")
_HOSTS = {"ecr.dkr": "dkr.ecr", "ecr.api": "api.ecr"}


@dataclass(frozen=True)
class VpcEndpoint:
    name: str
    service: str
    # The subnets that an interface endpoint is in, or those whose route tables lead to a gateway endpoint.
    subnets: tuple[str, ...]
    tags: dict[str, str]

    @property
    def is_gateway(self) -> bool:
        return self.service == GATEWAY_SERVICE


def endpoint_group_name(cluster: Cluster) -> str:
    return f"endpoints.{cluster.name}"


def admitted_ranges(cluster: Cluster) -> tuple[str, ...]:
    return (cluster.network.cidr, *cluster.network.additional_cidrs)


def endpoints_of(cluster: Cluster) -> list[VpcEndpoint]:
    return cast(list[VpcEndpoint], cluster.cloud_spec)


def with_private_endpoints(cluster: Cluster, outbound: list[Outbound]) -> Cluster:
    endpoints = _build_endpoints(cluster, outbound)
    return replace(_around_the_proxy(cluster, endpoints), cloud_spec=endpoints)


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
        places = subnets if service == GATEWAY_SERVICE else by_zone.values()
        endpoints.append(VpcEndpoint(name, service, tuple(sorted(places)), owned_tags(cluster, name)))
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
    found = re.fullmatch(rf"(?:.*\.)?([a-z0-9]+)[.-]{domain}", urlsplit(url).hostname or "")
    # A mirror may be behind a load balancer's own name, which is no service.
    if found is None or found[1] not in _SERVICES:
        return ()
    return _ECR if found[1] == "ecr" else (found[1],)
