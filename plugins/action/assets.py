from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.assets.copying import copy_assets
from ..plugin_utils.operations.assets.listing import describe_copies, list_copies
from ..plugin_utils.operations.planning import require_plan


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        plan = require_plan(settings)
        files, images = list_copies(plan, settings)
        self.say(describe_copies(files, images))
        copied: set[str] = set()
        if settings.copy_assets:
            copied = copy_assets(plan.cluster, files, images, settings, check=self.check, say=self.say)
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
            "images": [
                {"source": image.source, "image": image.target, "copied": image.target in copied} for image in images
            ],
        }
