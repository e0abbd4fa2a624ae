"""OpenTofu and its providers."""

import shutil
from pathlib import Path

from slipway_lab.assets import conda
from slipway_lab.assets.cache import cached

VERSION = "1.11.5"
# Each provider's namespace in the registry, and its version.
PROVIDERS = {"aws": ("hashicorp", "6.46.0"), "openstack": ("terraform-provider-openstack", "1.31.0")}


def program() -> Path:
    def build(folder: Path) -> None:
        with conda.unpacked(VERSION, "opentofu") as packages:
            shutil.copy(packages / "opentofu/bin/tofu", folder)

    return cached(f"opentofu/{VERSION}", "fetching OpenTofu", build) / "tofu"


def provider_mirror(name: str) -> Path:
    """Return a folder for `tofu init -plugin-dir`."""
    package, (namespace, version) = f"terraform-provider-{name}", PROVIDERS[name]

    def build(folder: Path) -> None:
        place = folder / "registry.opentofu.org" / namespace / name / version / "linux_amd64"
        place.mkdir(parents=True)
        with conda.unpacked(version, package) as packages:
            found = (file for file in (packages / package).rglob(f"{package}*") if file.is_file())
            shutil.move(max(found, key=lambda file: file.stat().st_size).resolve(), place / f"{package}_v{version}")

    return cached(f"{package}/{version}", f"fetching {package}", build)
