"""Programs from conda-forge."""

import tempfile
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from slipway_lab.errors import LabError
from slipway_lab.paths import cache_dir

T = TypeVar("T")


@contextmanager
def unpacked(version: str, *packages: str) -> Iterator[Path]:
    """Yield a temporary folder with each package unpacked under its own name."""
    with tempfile.TemporaryDirectory(dir=cache_dir()) as folder:
        _run(_fetch(version, packages, Path(folder)), packages)
        yield Path(folder)


def versions(*packages: str) -> list[str]:
    """Return the versions in which conda-forge has all of these packages."""
    return list(_run(_builds(packages), packages))


def _run(work: Coroutine[Any, Any, T], packages: tuple[str, ...]) -> T:
    # Imported late: site.yml asks a running lab each time, and fetches nothing.
    import asyncio

    try:
        return asyncio.run(work)
    except LabError:
        raise
    except Exception as error:  # rattler's errors share no base class
        raise LabError(f"Cannot fetch {', '.join(packages)} from conda-forge: {error}") from error


async def _builds(packages: tuple[str, ...]) -> dict[str, list[Any]]:
    """Return each package's last build, for each version that all of them have."""
    # Imported late: a cached `up` should not pay for it.
    from rattler import Gateway

    gateway = Gateway(cache_dir=cache_dir() / "repodata")
    found = await gateway.query(["conda-forge"], ["linux-64"], packages, recursive=False)
    records = sorted((record for group in found for record in group), key=lambda r: (r.version, r.build_number))
    builds = {(record.name.normalized, str(record.version)): record for record in records}
    complete = [v for name, v in builds if name == packages[0] and all((other, v) in builds for other in packages)]
    return {version: [builds[package, version] for package in packages] for version in complete}


async def _fetch(version: str, packages: tuple[str, ...], folder: Path) -> None:
    import asyncio

    from rattler.networking import Client
    from rattler.package_streaming import download_and_extract

    builds = await _builds(packages)
    if not (wanted := builds.get(version)):
        raise LabError(f"conda-forge has no {packages[0]} {version}. It has: {', '.join(builds)}.")
    await asyncio.gather(*(download_and_extract(Client(), r.url, folder / r.name.normalized, r.sha256) for r in wanted))
