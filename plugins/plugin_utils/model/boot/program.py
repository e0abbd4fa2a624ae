"""nodeup as nodes get it: one zipapp, whose bytes depend on the sources alone."""

import io
import zipfile
from functools import cache
from hashlib import sha256
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[3] / "module_utils"
PACKAGE = "slipway"
SHIPPED = ("common", "node")

_MAIN = f"import sys\n\nfrom {PACKAGE}.node.main import main\n\nsys.exit(main())\n"


def source(name: str) -> str:
    return (SOURCES / name).read_text(encoding="utf-8")


@cache
def nodeup_program() -> bytes:
    names = [file.relative_to(SOURCES) for folder in SHIPPED for file in (SOURCES / folder).rglob("*.py")]
    files = {f"{PACKAGE}/{name}": source(str(name)) for name in names}
    files.update({f"{PACKAGE / folder}/__init__.py": "" for name in names for folder in name.parents})
    files["__main__.py"] = _MAIN
    buffer = io.BytesIO()
    buffer.write(b"#!/usr/bin/python3 -I\n")
    # Stored, since compressors differ from one Python to another.
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_STORED) as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0))
            entry.create_system = 3
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, files[name])
    return buffer.getvalue()


def nodeup_sha256() -> str:
    return sha256(nodeup_program()).hexdigest()
