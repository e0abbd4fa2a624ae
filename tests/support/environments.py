"""Python environments other than the project's own, which any user can read."""

import asyncio
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import rattler
from slipway_lab.paths import cache_dir, locked

from support.lab import REPOSITORY

# The newest that the README claims. The project's own environment has the oldest.
NEWEST_ANSIBLE = "ansible-core~=2.22.0"


def environment(*packages: str) -> Path:
    """Return its folder of programs."""
    prefix = cache_dir() / "environments" / sha256(repr(packages).encode()).hexdigest()[:12]
    prefix.parent.mkdir(parents=True, exist_ok=True)

    async def install() -> None:
        wanted = ["python=3.13", "pip"]
        records = await rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    with locked(prefix.parent):
        if not (prefix / "installed").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(install())
            subprocess.run([prefix / "bin/python", "-m", "pip", "install", "--quiet", *packages], check=True)
            (prefix / "installed").touch()
    return prefix / "bin"


def like_the_execution_environment() -> Path:
    return environment(NEWEST_ANSIBLE, "ansible-runner", *(REPOSITORY / "requirements.txt").read_text().split())
