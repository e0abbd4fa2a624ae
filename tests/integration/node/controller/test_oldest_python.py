"""Nodes run their image's own Python. The oldest that is supported is 3.9, with cryptography 3.4.8."""

import asyncio
import json
import subprocess

import pytest
import rattler

from integration.node.controller.controller import CERTIFICATES, KEYPAIR_ID, ca_bundle, running_controller
from integration.node.controller.world import REGION, World
from support.lab import REPOSITORY

ON_THE_NODE = """
import importlib, json, pathlib, pkgutil, sys
program, root, boot, config = sys.argv[1:]
sys.path.insert(0, program)
import cryptography, slipway
for module in pkgutil.walk_packages(slipway.__path__, "slipway."):
    importlib.import_module(module.name)
from slipway.node.clouds import registry
from slipway.node.nodeup import boot as start, handshake, host
boot, here = json.loads(boot), host.Host(pathlib.Path(root))
cloud = registry.nodeup_cloud(here, boot)
node = start.Node(here, cloud, start.describe_machine(boot, cloud), boot, json.loads(config))
node.host.status.keep_trying = lambda goal, attempt: attempt()
for _ in range(2):
    handshake.obtain_certificates(node)
print(*sys.version_info[:2], cryptography.__version__, len(node.host.status.changes))
"""


@pytest.fixture(scope="module")
def oldest_python():
    prefix = (REPOSITORY / ".venv").resolve() / "oldest-python"

    async def install():
        records = await rattler.solve(
            ["conda-forge"], ["python=3.9", "pip"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)

    if not (prefix / "installed").exists():
        asyncio.run(install())
        subprocess.run(
            [prefix / "bin/python", "-m", "pip", "install", "-q", "cryptography==3.4.8", "PyYAML"], check=True
        )
        (prefix / "installed").touch()
    return str(prefix / "bin/python")


def test_a_worker_and_a_controller_shake_hands(oldest_python, tmp_path):
    world = World()
    world.itself = world.launch()
    with running_controller(tmp_path, world, oldest_python) as controller:
        boot = {
            "CloudProvider": "aws",
            "ConfigServer": {"servers": [controller.url], "CACertificates": ca_bundle()},
            "Slipway": {"region": REGION, "endpoints": {"sts": controller.sts}},
        }
        config = {"NodeCertificates": CERTIFICATES, "KeypairIDs": {"kubernetes-ca": KEYPAIR_ID}}
        arguments = [tmp_path / "nodeup", tmp_path / "node", json.dumps(boot), json.dumps(config)]
        command = [oldest_python, "-I", "-c", ON_THE_NODE, *arguments]
        done = subprocess.run(command, env=controller.environment, capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["3", "9", "3.4.8", "6"], done.stderr
