"""What the cluster's machines call outside the cluster: AWS, the store, and where files and images come from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from ...module_utils.store import layout
from ..manifest.spec import Cluster, Role
from .assets import Asset
from .aws.partitions import bucket_url, endpoint, partition_of

CALLERS = {Role.CONTROL_PLANE: "members", Role.API_SERVER: "api-servers", Role.NODE: "workers"}
DOCKER_HUB = "registry-1.docker.io"


@dataclass(frozen=True)
class Outbound:
    name: str
    source: Role
    # Several, when files or images come from several hosts.
    urls: tuple[str, ...]
    # The IAM actions that a machine cannot come up without, each with its resource.
    actions: tuple[tuple[str, str], ...] = ()
    # The proxy that these URLs are reached through, with no password; empty when they are reached directly.
    proxy: str = ""


def build_outbound(
    cluster: Cluster, assets: Iterable[Asset], images: Iterable[str], of_addons: Iterable[Outbound] = ()
) -> list[Outbound]:
    files = tuple(dict.fromkeys(_origin(asset.url) for asset in assets if not asset.optional))
    registries = tuple(dict.fromkeys(f"https://{registry_of(image)}" for image in images))
    calls = list(_to_aws(cluster))
    calls += {call.name: call for call in of_addons if all(call.name != own.name for own in calls)}.values()
    # The kubelet logs in to a registry in ECR by ECR's API, in the registry's region.
    logs_in = cluster.iam.pulls_from_ecr or cluster.network.plugin == "amazonvpc"
    logins = tuple(dict.fromkeys(re.sub(r"\d+\.dkr\.", "api.", url) for url in registries if ".dkr.ecr." in url))
    for role, callers in CALLERS.items():
        calls.append(Outbound(f"{callers}-to-ecr", role, logins if logs_in else ()))
        calls += [Outbound(f"{callers}-to-assets", role, files), Outbound(f"{callers}-to-registry", role, registries)]
    return [part for call in calls if cluster.groups_of(call.source) for part in _by_route(cluster, call)]


def proxy_to_store(cluster: Cluster, url: str) -> str:
    """A member learns the proxy's password from the store, so it cannot use such a proxy to get there."""
    return "" if cluster.proxy and cluster.proxy.login else cluster.proxy_for(url)


def _by_route(cluster: Cluster, call: Outbound) -> Iterator[Outbound]:
    routes: dict[str, list[str]] = {}
    for url in call.urls:
        proxy = proxy_to_store(cluster, url) if call.name.endswith("-to-store") else cluster.proxy_for(url)
        routes.setdefault(proxy, []).append(url)
    for proxy, urls in routes.items():
        name = f"{call.name}-by-proxy" if proxy and len(routes) > 1 else call.name
        yield replace(call, name=name, urls=tuple(urls), proxy=proxy)


def registry_of(image: str) -> str:
    first, slash, _ = image.partition("/")
    named = slash and ("." in first or ":" in first or first == "localhost")
    return first if named and first != "docker.io" else DOCKER_HUB


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _to_aws(cluster: Cluster) -> Iterator[Outbound]:
    """A worker only signs its request to STS. It is the controller that sends it."""
    region, store = cluster.region, cluster.store
    yield Outbound("members-to-sts", Role.CONTROL_PLANE, (endpoint("sts", region),))
    yield Outbound("members-to-ec2", Role.CONTROL_PLANE, (endpoint("ec2", region),), (("ec2:DescribeInstances", "*"),))
    balancer = cluster.api.balancer
    if cluster.groups_of(Role.API_SERVER) and balancer and balancer.stated_class != "classic":
        yield Outbound("members-to-balancing", Role.CONTROL_PLANE, (endpoint("elasticloadbalancing", region),))
    for role in dict.fromkeys(group.role for group in cluster.groups if group.warm_pool and group.warm_pool.hook_name):
        yield Outbound(f"{CALLERS.get(role, role)}-to-autoscaling", role, (endpoint("autoscaling", region),))
    if store.bucket:
        url = _origin(bucket_url(store.bucket, "", region))
        keys = f"arn:{partition_of(region).name}:s3:::{store.bucket}/{store.path}/{layout.keyset('kubernetes-ca')}"
        for role in (Role.CONTROL_PLANE, Role.API_SERVER):
            yield Outbound(f"{CALLERS[role]}-to-store", role, (url,), (("s3:GetObject", keys),))
