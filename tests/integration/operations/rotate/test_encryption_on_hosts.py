"""Secrets as etcd really holds them: in a new cluster, through a rotation and a restore, and once it is turned on."""

import json
import re
import threading
from base64 import b64decode, b64encode
from contextlib import contextmanager
from itertools import count

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import KubeError
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.encryption import FLAG, MANAGED_FILE

from support.clients import admin_client
from support.etcd_on_hosts import MEMBERS, etcdctl, manifest_with, restore
from support.lab import changed_counts, output_of, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

PASSWORD = "correct-horse-battery"
SECRETS = "/api/v1/namespaces/default/secrets"
NO_ENCRYPTION = {
    "apiVersion": "apiserver.config.k8s.io/v1",
    "kind": "EncryptionConfiguration",
    "resources": [{"resources": ["secrets"], "providers": [{"identity": {}}]}],
}


def secret(name, **more):
    data = {"password": b64encode(PASSWORD.encode()).decode()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data, **more}


def create_secret(lab, name, **more):
    lab.kubectl("create", "--filename=-", text=json.dumps(secret(name, **more)))


def password_in(lab, name):
    return b64decode(lab.kubectl("get", f"secret/{name}", "--output=jsonpath={.data.password}")).decode()


def keys_in_etcd(lab):
    """Return the name of each key that a stored Secret is under, and `plain` if any is under none."""
    (member,) = lab.instances("control-plane-a")
    names = set()
    for entry in etcdctl(lab, member, "get --prefix /registry/secrets/")["kvs"]:
        value = b64decode(entry["value"])
        prefix = re.match(rb"k8s:enc:secretbox:v1:([^:]+):", value)
        assert not (prefix and PASSWORD.encode() in value)
        names.add(prefix[1].decode() if prefix else "plain")
    return names


def rotate(lab, *options):
    done = lab.playbook("rotate", *options, slipway_rotate="encryption", slipway_timeout=600)
    return output_of(done) + done.stderr


def test_a_new_cluster_encrypts_and_a_backup_outlives_a_rotation_of_the_key(tmp_path):
    with running_lab(tmp_path / "lab") as lab:
        output = lab.site("-vvv", "--diff", slipway_timeout=600)
        create_secret(lab, "early")
        create_secret(lab, "sealed", immutable=True)
        (first,) = keys_in_etcd(lab)
        assert first.startswith("key-1-")

        rotated = rotate(lab, "-vvv", "--diff")
        assert "cannot be undone" in rotated
        (second,) = keys_in_etcd(lab)
        assert second.startswith("key-2-")
        assert password_in(lab, "sealed") == PASSWORD
        assert set(changed_counts(lab.site()).values()) == {0}

        (member,) = lab.instances("control-plane-a")
        assert lab.sh(member, f"stat --format=%a {MANAGED_FILE}") == "600"
        keys = re.findall(r'"secret": "(.+)"', lab.sh(member, f"cat {MANAGED_FILE}"))
        assert [key in output + rotated for key in keys] == [False, False]
        assert lab.sh(lab.instances("nodes")[0], f"test -e {MANAGED_FILE} || echo absent") == "absent"

        lab.kubectl("delete", "secret/early")
        backup = re.search(r"Saved \S+/main/(\S+)", rotated)[1]
        restore(lab, slipway_backup=backup)
        assert keys_in_etcd(lab) == {first}
        assert password_in(lab, "early") == PASSWORD


@contextmanager
def writing_secrets(lab):
    """Yield the API's complaints and the names of the Secrets written. Each call may reach another API server."""
    complaints = []
    written = []
    stop = threading.Event()
    kube = admin_client(lab, 5)

    def write():
        for number in count():
            if stop.wait(0.5):
                return
            try:
                kube.send("POST", SECRETS, secret(f"busy-{number}"))
                written.append(f"busy-{number}")
                kube.send("GET", f"{SECRETS}/busy-{number}")
            except KubeError as error:
                complaints.append(str(error))
            except SlipwayError:
                # The balancer has sent it to an API server that is restarting.
                continue

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield complaints, written
    finally:
        stop.set()
        thread.join()


def test_three_api_servers_turn_it_on_and_can_read_each_others_secrets_throughout(tmp_path):
    manifest = manifest_with(3, tmp_path / "cluster.yaml")
    with_own_config = manifest_with(
        3,
        tmp_path / "own.yaml",
        fileAssets=[{"name": "plain", "path": "/etc/plain.json", "content": json.dumps(NO_ENCRYPTION)}],
        kubeAPIServer={"encryptionProviderConfig": "/etc/plain.json"},
    )

    with running_lab(tmp_path / "lab", manifest) as lab:
        lab.site(slipway_manifest=with_own_config, slipway_timeout=600)
        create_secret(lab, "early")
        assert keys_in_etcd(lab) == {"plain"}

        with writing_secrets(lab) as (complaints, written):
            rotate(lab)

        assert [text for text in complaints if "transformer" in text or "decrypt" in text] == []
        (key,) = keys_in_etcd(lab)
        assert key.startswith("key-1-")
        assert {password_in(lab, name) for name in ("early", written[0], written[-1])} == {PASSWORD}
        for group in MEMBERS:
            (member,) = lab.instances(group)
            assert f"--{FLAG}={MANAGED_FILE}" in lab.sh(member, "systemctl cat kube-apiserver")
            assert "no matching prefix" not in lab.journal(member, "kube-apiserver")
