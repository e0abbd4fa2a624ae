"""Programs from conda-forge."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slipway_lab.errors import LabError
from slipway_lab.paths import cache_dir


@contextmanager
def unpacked(version: str, *packages: str) -> Iterator[Path]:
    """Yield a temporary folder with each package unpacked under its own name."""
    with tempfile.TemporaryDirectory(dir=cache_dir()) as folder:
        try:
            asyncio.run(_fetch(version, packages, Path(folder)))
        except LabError:
            raise
        except Exception as error:  # rattler's errors share no base class
            raise LabError(f"Cannot fetch {', '.join(packages)} from conda-forge: {error}") from error
        yield Path(folder)


async def _fetch(version: str, packages: tuple[str, ...], folder: Path) -> None:
    # Imported late: a cached `up` should not pay for it.
    from rattler import Gateway
    from rattler.networking import Client
    from rattler.package_streaming import download_and_extract

    gateway = Gateway(cache_dir=cache_dir() / "repodata")
    found = await gateway.query(["conda-forge"], ["linux-64"], packages, recursive=False)
    records = sorted((record for group in found for record in group), key=lambda r: (r.version, r.build_number))
    builds = {(record.name.normalized, str(record.version)): record for record in records}
    complete = [v for name, v in builds if name == packages[0] and all((other, v) in builds for other in packages)]
    if version not in complete:
        raise LabError(f"conda-forge has no {packages[0]} {version}. It has: {', '.join(complete)}.")
    wanted = [builds[package, version] for package in packages]
    await asyncio.gather(*(download_and_extract(Client(), r.url, folder / r.name.normalized, r.sha256) for r in wanted))
