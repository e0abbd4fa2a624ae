"""What the add-ons add to the rest of the Plan: flows, downloads and images."""

from __future__ import annotations

from ....module_utils.common.contract import paths
from ...manifest.spec import Cluster, Group, Role
from ..assets import Asset, mirrored_file, mirrored_image
from ..flows import Flow
from ..outbound import CALLERS
from .declaration import AddOn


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
    if group.role != Role.CONTROL_PLANE:
        return []
    assets = []
    arch = group.architecture
    if any(addon.values is not None for addon in addons):
        url = mirrored_file(cluster.software, f"https://get.helm.sh/helm-v{cluster.software.helm}-linux-{arch}.tar.gz")
        assets.append(Asset("helm", arch, url, f"{url}.sha256sum", members=("helm",)))
    return assets + [file for addon in addons for file in files_of(cluster, addon, arch)]


def images_of(cluster: Cluster, addon: AddOn) -> dict[str, str]:
    return {rendered: mirrored_image(cluster.software, image) for rendered, image in addon.images.items()}
