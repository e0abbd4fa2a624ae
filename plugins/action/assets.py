from __future__ import annotations

from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.manifest.spec import Cluster
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.assets.files import FileCopier
from ..plugin_utils.operations.assets.images import copy_images, require_crane
from ..plugin_utils.operations.assets.listing import FileCopy, ImageCopy, list_copies
from ..plugin_utils.operations.planning import require_plan


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        plan = require_plan(settings)
        files, images = list_copies(plan, settings)
        self.say(_describe(files, images))
        copied = self._copy(plan.cluster, files, images, settings) if settings.copy_assets else set()
        return {
            "changed": bool(copied),
            "files": [
                {
                    "name": file.target.name,
                    "architecture": file.target.architecture,
                    "source": file.source.url,
                    "url": file.target.url,
                    "copied": file.target.url in copied,
                }
                for file in files
            ],
            "images": [{"source": one.source, "image": one.target, "copied": one.target in copied} for one in images],
        }

    def _copy(self, cluster: Cluster, files: list[FileCopy], images: list[ImageCopy], settings: Settings) -> set[str]:
        software = cluster.software
        check = bool(self._task.check_mode)
        has_registry = software.image_proxy or software.image_registry
        if not (software.file_mirror or has_registry):
            raise SlipwayError("There is no mirror to copy to. Set spec.assets.fileRepository and containerRegistry.")
        if has_registry:
            require_crane()
        copied: set[str] = set()
        if software.file_mirror:
            copied |= FileCopier(cluster, settings, check=check, say=self.say).copy(files)
        else:
            self.say("No file is copied, since the manifest has no assets.fileRepository.")
        if has_registry:
            copied |= copy_images(images, settings, check=check, say=self.say)
        else:
            self.say("No image is copied, since the manifest has no assets.containerRegistry or containerProxy.")
        self.say("\n  ".join(["A run would copy:", *sorted(copied)]) if check and copied else f"Copied {len(copied)}.")
        return copied


def _describe(files: list[FileCopy], images: list[ImageCopy]) -> str:
    def line(source: str, target: str) -> str:
        return f"  {source}" if source == target else f"  {source}\n    -> {target}"

    lines = []
    for architecture in dict.fromkeys(file.target.architecture for file in files):
        lines.append(f"Files for {architecture if architecture in ('amd64', 'arm64') else 'every architecture'}:")
        lines += [line(f.source.url, f.target.url) for f in files if f.target.architecture == architecture]
    return "\n".join([*lines, "Images:", *(line(image.source, image.target) for image in images)])
