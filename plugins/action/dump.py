from datetime import UTC, datetime
from pathlib import Path

from ..plugin_utils.core.cluster_host import claim_path
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.core.wording import abridged
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.dump.archive import write_archive
from ..plugin_utils.operations.dump.collector import Collector
from ..plugin_utils.operations.status.survey import open_as_it_is


class ActionModule(ClusterAction):
    needs_cloud_for = "a dump"
    reads_once = True

    def work(self, settings: Settings) -> Result:
        live = open_as_it_is(settings, self.say)
        name = f"dump-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        default = settings.work_folder(live.cluster.name) / f"{name}.tar.gz"
        path = Path(settings.dump_file or default).expanduser().absolute()
        claim_path(path, "slipway_dump_file")
        files, missing = Collector(live).collect()
        write_archive(path, name, files)
        alike: dict[str, list[str]] = {}
        for what, reason in missing.items():
            alike.setdefault(reason, []).append(what)
        lines = [f"  {abridged(things, 3)}: {reason}" for reason, things in alike.items()]
        self.say("\n".join([f"{path} holds {len(files)} files." + (" These are missing:" if lines else ""), *lines]))
        return {"changed": False, "path": str(path), "missing": missing}
