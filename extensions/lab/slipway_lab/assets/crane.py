"""crane, with which assets.yml copies images."""

import shutil
from pathlib import Path

from slipway_lab.assets import conda
from slipway_lab.assets.cache import cached

VERSION = "0.21.6"


def program() -> Path:
    def build(folder: Path) -> None:
        with conda.unpacked(VERSION, "crane") as packages:
            shutil.copy(packages / "crane/bin/crane", folder)

    return cached(f"crane/{VERSION}", "fetching crane", build) / "crane"
