"""Programs from Debian's packages, fetched without apt so that any machine and any user can."""

import hashlib
import io
import lzma
import re
import tarfile
import urllib.request
from collections.abc import Iterable, Iterator
from pathlib import Path

from slipway_lab.assets.cache import cached
from slipway_lab.errors import LabError

SUITE = "bookworm"
ARCHIVE = "deb.debian.org/debian"
# The same release as the host image, so that these find the libraries they were linked with.
PROGRAMS = {
    "containerd": ("containerd", "containerd-shim-runc-v2", "ctr"),
    "runc": ("runc",),
    "busybox-static": ("busybox",),
}


def programs() -> Path:
    """Return a folder with the programs, and each package's upstream version in `<package>.version`."""
    return cached(f"debian/{SUITE}", "fetching containerd, runc and busybox from Debian", _fetch)


def version(package: str) -> str:
    return (programs() / f"{package}.version").read_text()


def unpacked(*packages: str) -> Path:
    """Return a folder with all the files of these packages."""

    def build(folder: Path) -> None:
        for _, _, files in _packages(packages):
            files.extractall(folder)

    return cached(f"debian/{SUITE}-{'+'.join(packages)}", f"fetching {', '.join(packages)} from Debian", build)


def _fetch(folder: Path) -> None:
    for package, full_version, files in _packages(PROGRAMS):
        for member in files:
            name = Path(member.name).name
            is_wanted = name in PROGRAMS[package] and member.mode & 0o100 and member.isfile()
            if is_wanted and (data := files.extractfile(member)):
                (folder / name).write_bytes(data.read())
        (folder / f"{package}.version").write_text(re.findall(r"\d+\.\d+\.\d+", full_version)[0])


def _packages(packages: Iterable[str]) -> Iterator[tuple[str, str, tarfile.TarFile]]:
    """Yield each one's name, version and files."""
    index = lzma.decompress(_download(f"dists/{SUITE}/main/binary-amd64/Packages.xz")).decode()
    for package in packages:
        start = index.index(f"\nPackage: {package}\n")
        fields = dict(re.findall(r"^(\w+): (.*)$", index[start : index.index("\n\n", start)], re.MULTILINE))
        deb = _download(fields["Filename"])
        if hashlib.sha256(deb).hexdigest() != fields["SHA256"]:
            raise LabError(f"Debian's {fields['Filename']} does not match its checksum. Try again.")
        with tarfile.open(fileobj=io.BytesIO(_payload(deb))) as files:
            yield package, fields["Version"], files


def _download(path: str) -> bytes:
    url = f"https://{ARCHIVE}/{path}"
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            return bytes(response.read())
    except OSError as error:
        raise LabError(f"Cannot download {url}: {error}") from error


def _payload(deb: bytes) -> bytes:
    """Return data.tar from an ar archive: 8 bytes of magic, then members with 60-byte headers, padded to even."""
    offset = 8
    while True:
        header, offset = deb[offset : offset + 60], offset + 60
        size = int(header[48:58])
        if header.startswith(b"data.tar"):
            return deb[offset : offset + size]
        offset += size + size % 2
