"""OpenStack's services in a Python environment of their own, and their empty databases."""

import hashlib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from slipway_lab.assets import machine
from slipway_lab.assets.cache import cached
from slipway_lab.openstack import catalog, config, database
from slipway_lab.shell import SYSTEM_PATH, run

UV = "uv==0.13.15"
REQUIREMENTS = Path(config.__file__).with_name("requirements.txt")
# The slowest come first.
MIGRATIONS = {
    "nova": ("nova-manage", "api_db sync", "cell_v2 map_cell0", "cell_v2 create_cell --name=cell1", "db sync"),
    "neutron": ("neutron-db-manage", "upgrade heads"),
    "cinder": ("cinder-manage", "db sync"),
    "octavia": ("octavia-db-manage", "upgrade head"),
    "keystone": ("keystone-manage", "db_sync"),
    "glance": ("glance-manage", "db_sync"),
    "designate": ("designate-manage", "database sync"),
    "placement": ("placement-manage", "db sync"),
}


def venv() -> Path:
    name = _digest(REQUIREMENTS.read_text(), sys.version, sys.base_prefix)
    return cached(f"openstack/venv-{name}", "installing OpenStack's services (once)", _install)


def databases() -> Path:
    """Return a data folder for MariaDB to copy."""
    machine.install({"mariadbd": "mariadb-server-core"})
    name = _digest(REQUIREMENTS.read_text(), run(["mariadbd", "--version"], env={"PATH": SYSTEM_PATH}))
    return cached(f"openstack/db-{name}", "making OpenStack's databases (once; about a minute)", _migrate)


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _install(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        run([sys.executable, "-m", "pip", "install", "--quiet", f"--target={scratch}", UV])
        uv, env = [f"{scratch}/bin/uv", "--quiet", "--system-certs"], {**os.environ, "UV_CACHE_DIR": f"{scratch}/cache"}
        run([*uv, "venv", "--relocatable", f"--python={sys.executable}", folder], env=env)
        run([*uv, "pip", "install", "--no-deps", f"--python={folder}/bin/python", "-r", REQUIREMENTS], env=env)


def _migrate(result: Path) -> None:
    services = venv()
    with tempfile.TemporaryDirectory(dir=result.parent) as scratch:
        folder = Path(scratch)
        config.write(folder, services, dict.fromkeys(catalog.SERVICES, 0))
        for name in (*MIGRATIONS, "nova_api", "nova_cell0"):
            (folder / "db" / name).mkdir(parents=True)
            (folder / "db" / name / "db.opt").write_text("default-character-set=utf8mb3\n")
        environment = config.environment(services, folder)

        def migrate(name: str) -> None:
            program, *steps = MIGRATIONS[name]
            for step in steps:
                run([program, "--config-file", config.file_of(name), *step.split()], env=environment, cwd=folder)

        server = database.start(folder, folder / "db.log", environment)
        try:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(migrate, MIGRATIONS))
        finally:
            server.terminate()
            server.wait()
        (folder / "db").rename(result)
