"""What an OpenStack manifest takes for granted."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from slipway_lab.manifest import STORES, Json, Manifest, texts_at, values_at

SETTINGS = "cloudConfig.openstack"
# Under hard anti-affinity a zone holds one server of a group for each host. These let a group grow.
SPARE_HOSTS = 2


@dataclass(frozen=True)
class Needs:
    # How many compute hosts each zone has.
    zones: dict[str, int]
    volume_zones: list[str]
    volume_types: list[str]
    flavors: list[str]
    images: list[str]
    # The names of each one's subnets.
    external_networks: dict[str, list[str]]
    external_network_id: str
    network_id: str
    # The range of each.
    subnet_ids: dict[str, str]
    security_groups: list[str]
    key_pair: str
    dns_zone: str
    containers: list[str]
    servers: int


def needs_of(manifest: Manifest) -> Needs:
    spec, groups = manifest.spec, manifest.groups
    subnets = [entry for entry in values_at(spec, "subnets") if isinstance(entry, dict)]
    zones = _zones(subnets, groups)
    stores = (re.match(r"swift://([^/]+)", url) for url in texts_at(spec, *STORES))
    return Needs(
        zones=zones,
        volume_zones=list(dict.fromkeys([*zones, *texts_at(spec, f"{SETTINGS}.blockStorage.override-volume-az")])),
        volume_types=texts_at(spec, "etcdClusters.etcdMembers.volumeType"),
        flavors=texts_at(groups, "machineType"),
        images=texts_at(groups, "image"),
        external_networks=_external_networks(manifest),
        external_network_id=manifest.text(f"{SETTINGS}.loadbalancer.floatingNetworkID"),
        network_id=manifest.text("networkID"),
        subnet_ids={str(each["id"]): str(each.get("cidr", "")) for each in subnets if each.get("id")},
        security_groups=texts_at(groups, "additionalSecurityGroups"),
        key_pair=manifest.text("sshKeyName"),
        dns_zone=_dns_zone(manifest),
        containers=sorted({store[1] for store in stores if store}),
        servers=sum(map(_size, groups)),
    )


def _zones(subnets: list[Json], groups: list[Json]) -> dict[str, int]:
    fullest = Counter(dict.fromkeys(texts_at(subnets, "zone"), 0))
    for group in groups:
        own = [each for each in subnets if each.get("name") in texts_at(group, "subnets")]
        zones = texts_at(group, "zones") or texts_at(own, "zone")
        for zone in zones:
            fullest[zone] = max(fullest[zone], math.ceil(_size(group) / len(zones)))
    return {zone: servers + SPARE_HOSTS for zone, servers in fullest.items()} or {"nova": SPARE_HOSTS}


def _size(group: Json) -> int:
    size: Any = group.get("minSize", 2)
    return max(size, 0) if isinstance(size, int) else 0


def _external_networks(manifest: Manifest) -> dict[str, list[str]]:
    routers = manifest.text(f"{SETTINGS}.router.externalNetwork") or "public"
    balancers = manifest.text(f"{SETTINGS}.loadbalancer.floatingNetwork") or routers
    networks: dict[str, list[str]] = {routers: [], balancers: []}
    networks[routers] += texts_at(manifest.spec, f"{SETTINGS}.router.externalSubnet")
    networks[balancers] += texts_at(manifest.spec, f"{SETTINGS}.loadbalancer.floatingSubnet")
    return {name: list(dict.fromkeys(subnets)) or [name] for name, subnets in networks.items()}


def _dns_zone(manifest: Manifest) -> str:
    kind, given = manifest.text("topology.dns.type", "topology.dns").lower(), manifest.text("dnsZone")
    if kind == "none" or manifest.name.endswith(".k8s.local") or "." not in manifest.name:
        return ""
    parent = manifest.name.partition(".")[2]
    return (given if "." in given else parent if "." in parent else manifest.name).rstrip(".").lower() + "."
