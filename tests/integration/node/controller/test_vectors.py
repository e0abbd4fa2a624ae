"""Requests that kOps' own client sent. They are not ours to ship, so these tests skip without them."""

import calendar
import json
import re
import time
from base64 import b64decode, b64encode

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.node.controller.identity import Call
from ansible_collections.slipway.cluster.plugins.module_utils.node.controller.refusal import RefusalError

from integration.node.controller.controller import CERTIFICATES, CONFIG
from integration.node.controller.in_process import bootstrap_in
from integration.node.controller.world import World
from support.lab import REPOSITORY

VECTORS = sorted((REPOSITORY.parent / "shared/facts/vectors").glob("aws-*.json"))
DATE = r"\d{8}T\d{6}Z"

pytestmark = pytest.mark.parametrize("path", VECTORS, ids=lambda path: path.stem)


class Vector:
    def __init__(self, path, folder):
        vector = json.loads(path.read_text())
        aws, request = vector["aws"], vector["request"]
        self.body, self.call = request["body"].encode(), vector["call"]
        self.scheme, encoded = dict(request["headers"])["Authorization"].split(" ")
        self.content = b64decode(encoded).decode()
        self.now = calendar.timegm(time.strptime(re.search(DATE, self.content)[0], "%Y%m%dT%H%M%SZ"))
        world = World()
        world.keys[aws["access_key_id"]] = (aws["secret_access_key"], world.launch().arn)
        keypair_id = (json.loads(self.body).get("keypairIDs") or {}).get("kubernetes-ca", "")
        self.bootstrap = bootstrap_in(world, folder, f"https://{aws['sts_host']}", keypair_id, clock=lambda: self.now)

    def send(self):
        token = f"{self.scheme} {b64encode(self.content.encode()).decode()}"
        return self.bootstrap.answer(Call(token), self.body)


def bump(pattern):
    """Change the character that the pattern's group holds."""

    def change(vector):
        found = re.search(pattern, vector.content)
        vector.content = (
            f"{vector.content[: found.start(1)]}{'1' if found[1] == '0' else '0'}{vector.content[found.end(1) :]}"
        )

    return change


CHANGES = {
    "body": lambda vector: setattr(vector, "body", vector.body + b"\n"),
    "signature": bump(r"Signature=([0-9a-f])"),
    "date": bump(r"\d{8}T\d{5}(\d)Z"),
    "later clock": lambda vector: setattr(vector, "now", vector.now + 16 * 60),
    "earlier clock": lambda vector: setattr(vector, "now", vector.now - 16 * 60),
}


def test_it_is_accepted_at_its_own_date(path, tmp_path):
    vector = Vector(path, tmp_path)
    answer = vector.send()
    if vector.call == "config":
        assert answer == {"nodeConfig": {"nodeupConfig": CONFIG.decode()}}
    else:
        assert sorted(answer["Certs"]) == sorted(CERTIFICATES)


@pytest.mark.parametrize("change", CHANGES)
def test_it_is_refused_after_one_change(path, tmp_path, change):
    vector = Vector(path, tmp_path)
    CHANGES[change](vector)
    with pytest.raises(RefusalError) as refused:
        vector.send()
    assert refused.value.status == 403
