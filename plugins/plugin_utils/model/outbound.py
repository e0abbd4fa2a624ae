"""What the cluster's machines call outside the cluster: the cloud, the store, and where files and images come from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from ..manifest.spec import Cluster, Role
from .assets import Asset
from .clouds import model_of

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
    files = tuple(dict.fromkeys(origin_of(asset.url) for asset in assets if not asset.optional))
    registries = tuple(dict.fromkeys(f"https://{registry_of(image)}" for image in images))
    calls = list(model_of(cluster).calls(cluster))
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


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
