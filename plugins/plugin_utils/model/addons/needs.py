"""What the add-ons add to the rest of the Plan: flows, downloads, images and calls to AWS."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils.common.contract import paths
from ...clouds.aws.addons.ecr import provider_assets
from ...clouds.aws.model.partitions import endpoint
from ...manifest.spec import Cluster, Group, Role
from ..assets import Asset, mirrored_file, mirrored_image
from ..flows import Flow
from ..outbound import CALLERS, Outbound
from .declaration import AddOn, AwsAccess


def addon_flows(cluster: Cluster, addons: list[AddOn]) -> dict[str, Flow]:
    """Only the ways from workers are listed: between all others, the pods' own flows take every protocol."""
    flows = [
        Flow(
            f"{addon.name}-{traffic.name}-workers-to-{CALLERS[role]}",
            Role.NODE,
            role,
            (Role.NODE,),
            traffic.protocol,
            () if traffic.port is None else ((traffic.port, traffic.port),),
        )
        for addon in addons
        for traffic in addon.traffic
        for role in (Role.CONTROL_PLANE, Role.API_SERVER)
        if cluster.groups_of(role)
    ]
    return {flow.name: flow for flow in flows}


def files_of(cluster: Cluster, addon: AddOn, architecture: str) -> list[Asset]:
    suffix = "yaml" if addon.values is None else "tgz"
    return [
        Asset(
            f"{addon.name}{f'-{number}' if len(addon.sources) > 1 else ''}.{suffix}",
            architecture,
            mirrored_file(cluster.software, source.url),
            "",
            paths.ADD_ONS,
            sha256=source.sha256,
        )
        for number, source in enumerate(addon.sources, 1)
    ]


def addon_assets(cluster: Cluster, addons: list[AddOn], group: Group) -> list[Asset]:
    assets, arch = provider_assets(cluster, group), group.architecture
    if group.role != Role.CONTROL_PLANE:
        return assets
    if any(addon.values is not None for addon in addons):
        url = mirrored_file(cluster.software, f"https://get.helm.sh/helm-v{cluster.software.helm}-linux-{arch}.tar.gz")
        assets.append(Asset("helm", arch, url, f"{url}.sha256sum", members=("helm",)))
    return assets + [file for addon in addons for file in files_of(cluster, addon, arch)]


def images_of(cluster: Cluster, addon: AddOn) -> dict[str, str]:
    return {rendered: mirrored_image(cluster.software, image) for rendered, image in addon.images.items()}


def has_own_role(cluster: Cluster, access: AwsAccess) -> bool:
    return bool(access.account) and cluster.addons.have_own_roles


def runs_on(cluster: Cluster, access: AwsAccess) -> tuple[Role, ...]:
    if access.on_every_node:
        return tuple(CALLERS)
    is_free = has_own_role(cluster, access) and access.caller and access.caller.kind != "DaemonSet"
    return (Role.NODE,) if is_free else (Role.CONTROL_PLANE,)


def addon_calls(cluster: Cluster, addons: list[AddOn]) -> Iterator[Outbound]:
    for access in (addon.aws for addon in addons if addon.aws and addon.aws.caller):
        for service in (*access.services, *(["sts"] if has_own_role(cluster, access) else [])):
            for role in runs_on(cluster, access):
                yield Outbound(f"{CALLERS[role]}-to-{service}", role, (endpoint(service, cluster.region),))
