"""A controller in the test's own process, for tests that set its clock or its limits."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import Kube
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki.certificates import Profile
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.aws.ec2 import Instance
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.aws.identity import AwsVerifier
from ansible_collections.slipway.cluster.plugins.module_utils.node.controller.bootstrap import Bootstrap
from ansible_collections.slipway.cluster.plugins.module_utils.node.controller.connections import Limits
from ansible_collections.slipway.cluster.plugins.module_utils.node.controller.groups import Groups
from ansible_collections.slipway.cluster.plugins.module_utils.node.controller.hashed_files import HashedFiles
from ansible_collections.slipway.cluster.plugins.module_utils.node.controller.metrics import Metrics
from ansible_collections.slipway.cluster.plugins.module_utils.node.controller.server import ControllerServer, server_tls

from integration.node.controller.controller import (
    CERTIFICATES,
    KEYPAIR_ID,
    authority,
    ca_bundle,
    fill_store,
    write_pair,
)
from integration.node.controller.world import ACCOUNT, CLUSTER, GROUP, ROLE, World

STS = "https://sts.eu-west-2.amazonaws.com"


class Direct:
    """Stands in for a server, and hands each request straight to the world."""

    def __init__(self, world: World, url: str) -> None:
        self.world, self.url = world, url

    def request(self, method, path, body=None, headers=None):
        sent = {"host": urlsplit(self.url).netloc, **{name.lower(): value for name, value in headers.items()}}
        return self.world.answer(method, path, sent, body or b"")

    def look_up(self, ids):
        known = (self.world.instances[one] for one in ids)
        return {
            i.id: Instance(i.id, i.state, "", "", CLUSTER, GROUP, (i.address,), f"/{ROLE}", "", True) for i in known
        }


def bootstrap_in(world: World, folder: Path, sts: str = STS, keypair_id: str = KEYPAIR_ID, **verifier) -> Bootstrap:
    store, direct = fill_store(folder / "store"), Direct(world, sts)
    groups = Groups(store)
    return Bootstrap(
        AwsVerifier(CLUSTER, "aws", ACCOUNT, direct, direct, groups, **verifier),
        groups,
        Kube(direct),
        HashedFiles(store),
        authority(),
        keypair_id,
        CERTIFICATES,
        Metrics(),
        {},
    )


@contextmanager
def listening(bootstrap: Bootstrap, folder: Path, limits: Limits) -> Iterator[int]:
    pair = write_pair(folder / "server", Profile("kops-controller", client=False, names=("127.0.0.1",)))
    with ControllerServer(("127.0.0.1", 0), server_tls(*pair, ca_bundle()), bootstrap, limits) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
