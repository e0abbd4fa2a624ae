"""Copy to the mirrors the files and images that they lack."""

from ....module_utils.common.errors import SlipwayError
from ...core.settings import Settings
from ...core.waiting import Say
from ...manifest.spec import Cluster
from .files import FileCopier
from .images import copy_images, require_crane
from .listing import FileCopy, ImageCopy


def copy_assets(
    cluster: Cluster, files: list[FileCopy], images: list[ImageCopy], settings: Settings, *, check: bool, say: Say
) -> set[str]:
    """Return the URLs and images that were copied, or in check mode would be."""
    software = cluster.software
    has_registry = software.image_proxy or software.image_registry
    if not (software.file_mirror or has_registry):
        raise SlipwayError("There is no mirror to copy to. Set spec.assets.fileRepository and containerRegistry.")
    if has_registry:
        require_crane()
    copied: set[str] = set()
    if software.file_mirror:
        copied |= FileCopier(cluster, settings, check=check, say=say).copy(files)
    else:
        say("No file is copied, since the manifest has no assets.fileRepository.")
    if has_registry:
        copied |= copy_images(images, settings, check=check, say=say)
    else:
        say("No image is copied, since the manifest has no assets.containerRegistry or containerProxy.")
    say("\n  ".join(["A run would copy:", *sorted(copied)]) if check and copied else f"Copied {len(copied)}.")
    return copied
