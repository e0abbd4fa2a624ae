"""The user's own charts and manifests, on the lab's mirror."""

import hashlib
from pathlib import Path
from urllib.parse import quote

from slipway_lab.assets.archive import Entry, gzipped, tar
from slipway_lab.assets.cache import cached
from slipway_lab.errors import LabError
from slipway_lab.site import FILE_MIRROR


def publish(path: Path) -> str:
    """Return the URL. It holds the content's hash, since every lab on the machine has the same mirror."""
    path = path.resolve()
    name, content = (f"{path.name}.tgz", packaged(path)) if path.is_dir() else (path.name, path.read_bytes())
    place = f"published/{hashlib.sha256(name.encode() + content).hexdigest()[:16]}"

    def write(folder: Path) -> None:
        (folder / name).write_bytes(content)

    cached(f"mirror/{place}", f"publishing {name}", write)
    return f"https://{FILE_MIRROR}/{place}/{quote(name)}"


def packaged(chart: Path) -> bytes:
    if not (chart / "Chart.yaml").is_file():
        raise LabError(f"{chart} has no Chart.yaml. Name a chart's folder, or a file.")
    files = sorted(file for file in chart.rglob("*") if file.is_file())
    return gzipped(tar(Entry(str(file.relative_to(chart.parent)), file.read_bytes(), mode=0o644) for file in files))
