"""The interpreter that a host with no Python fetches: Debian's, in the layout of the standalone builds."""

import hashlib
import os
import sys
import tarfile
from pathlib import Path

from slipway_lab.assets import debian
from slipway_lab.assets.cache import cached
from slipway_lab.shell import run

BUILD = "20250818"
ARCHIVE = f"cpython-3.11.13+{BUILD}-x86_64-unknown-linux-gnu-install_only_stripped.tar.gz"
PACKAGES = ("python3.11-minimal", "libpython3.11-minimal", "libpython3.11-stdlib")
WHEELS = ("cryptography==45.0.7", "cffi==1.17.1", "PyYAML==6.0.2")
# Debian's build would look in dist-packages only.
SITE = b"import os, sys\nsys.path.append(os.path.join(os.path.dirname(__file__), 'site-packages'))\n"


def mirror() -> None:
    cached(f"mirror/astral-sh/python-build-standalone/releases/download/{BUILD}", "mirroring Python", _interpreter)
    cached("mirror/packages", "mirroring Python's libraries", _wheels)


def _interpreter(folder: Path) -> None:
    files = debian.unpacked(*PACKAGES) / "usr"
    (site := folder / "sitecustomize.py").write_bytes(SITE)
    with tarfile.open(folder / ARCHIVE, "w:gz", compresslevel=1) as archive:
        archive.add(files / "bin/python3.11", "python/bin/python3")
        archive.add(files / "lib/python3.11", "python/lib/python3.11", filter=lambda f: None if f.issym() else f)
        archive.add(site, f"python/lib/python3.11/{site.name}")
    site.unlink()
    (folder / "SHA256SUMS").write_text(f"{hashlib.sha256((folder / ARCHIVE).read_bytes()).hexdigest()}  {ARCHIVE}\n")


def _wheels(folder: Path) -> None:
    """PyPI's own files, each under its BLAKE2 digest as there."""
    target = ("--platform=manylinux2014_x86_64", "--python-version=3.11", "--only-binary=:all:", "--no-deps")
    run(
        [sys.executable, "-m", "pip", "download", "--quiet", *target, f"--dest={folder}", *WHEELS], env=dict(os.environ)
    )
    for wheel in list(folder.iterdir()):
        digest = hashlib.blake2b(wheel.read_bytes(), digest_size=32).hexdigest()
        place = folder / digest[:2] / digest[2:4] / digest[4:]
        place.mkdir(parents=True)
        wheel.rename(place / wheel.name)
