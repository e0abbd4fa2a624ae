"""Everything that a cluster downloads: where it comes from, and where the cluster looks for it."""

from dataclasses import dataclass, replace

from ...core.settings import Settings
from ...manifest.software_spec import Software
from ...model.assets import SMOKE_IMAGE, Asset, kubernetes_release, mirrored_file, mirrored_image
from ...model.plan import Plan, build_plan


@dataclass(frozen=True)
class FileCopy:
    source: Asset
    target: Asset


@dataclass(frozen=True)
class ImageCopy:
    source: str
    target: str


def list_copies(plan: Plan, settings: Settings) -> tuple[list[FileCopy], list[ImageCopy]]:
    """List the files and images by planning again with no mirror, so nothing that a Plan needs can be missed."""
    target = plan.cluster.software
    upstream = replace(target, file_mirror="", image_proxy="", image_registry="")
    source = replace(
        upstream, file_mirror=settings.file_source.rstrip("/"), image_proxy=settings.image_source.rstrip("/")
    )
    unmirrored = build_plan(replace(plan.cluster, software=upstream), plan.cloud, settings)
    files = [_file_copy(asset, source, target) for asset in unmirrored.assets]
    names = list(unmirrored.images)
    if not settings.smoke_image:
        names.append(SMOKE_IMAGE)
    return files, [_image_copy(name, source, target) for name in dict.fromkeys(names)]


def describe_copies(files: list[FileCopy], images: list[ImageCopy]) -> str:
    def line(source: str, target: str) -> str:
        return f"  {source}" if source == target else f"  {source}\n    -> {target}"

    lines = []
    for architecture in dict.fromkeys(file.target.architecture for file in files):
        lines.append(f"Files for {architecture if architecture in ('amd64', 'arm64') else 'every architecture'}:")
        lines += [line(file.source.url, file.target.url) for file in files if file.target.architecture == architecture]
    return "\n".join([*lines, "Images:", *(line(image.source, image.target) for image in images)])


def _file_copy(asset: Asset, source: Software, target: Software) -> FileCopy:
    """Pair a file's source with its target. What the manifest names on the mirror itself is its own source."""
    origin = _from_upstream(asset, target)
    place = _moved(asset, target)
    return FileCopy(place if target.file_mirror and origin == place else _moved(origin, source), place)


def _image_copy(name: str, source: Software, target: Software) -> ImageCopy:
    place = mirrored_image(target, name)
    has_mirror = target.image_proxy or target.image_registry
    return ImageCopy(place if has_mirror and name == place else mirrored_image(source, name), place)


def _moved(asset: Asset, software: Software) -> Asset:
    listing = asset.checksum_url and mirrored_file(software, asset.checksum_url)
    return replace(asset, url=mirrored_file(software, asset.url), checksum_url=listing)


def _from_upstream(asset: Asset, software: Software) -> Asset:
    """Return the asset at upstream's URL, if kubernetesVersion is the URL of that release on the mirror."""
    usual = kubernetes_release(software.kubernetes)
    given = software.kubernetes_url
    if given != mirrored_file(software, usual):
        return asset
    return replace(asset, url=asset.url.replace(given, usual), checksum_url=asset.checksum_url.replace(given, usual))
