"""Earlier releases, from the clone's history."""

import subprocess
from pathlib import Path

import pytest

from support.lab import REPOSITORY

COMMITS = {"0.2.0": "f3f5971dc90d57df8790150a997e4e833e8783bd"}


def unpack(commit: str, folder: Path) -> Path | None:
    """Return the new folder, or None if the clone lacks the commit."""
    archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, capture_output=True, check=False)
    if archive.returncode:
        return None
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


def unpack_release(release: str, parent: Path) -> Path:
    return unpack(COMMITS[release], parent / release) or pytest.skip("this clone has no history")
