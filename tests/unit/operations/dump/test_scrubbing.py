import json
import tracemalloc
from base64 import b64encode
from datetime import date

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.masking import secrets_in
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.dump.scrubbing import Scrubber

SPEC = {
    "additionalUserData": [{"content": "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----"}],
    "fileAssets": [{"content": b64encode(b'{"phrase": "open-sesame"}').decode(), "isBase64": True}],
    "hooks": [
        {"manifest": "After=kubelet.service\nExecStart=/usr/bin/enrol --server demo.example.com t0p&s3cret-word"}
    ],
    "egressProxy": {"httpProxy": {"host": "http://ann:p%40ss-w0rd@proxy.example.com"}},
}
SCRUBBER = Scrubber(
    [*secrets_in({"spec": SPEC}), *secrets_in({"slipway_logins": {"mirror": "ann:hunter"}})], public="demo.example.com"
)


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("read open-sesame from a file", "sesame"),
        ("+ enrol t0p&s3cret-word", "s3cret"),
        ("the proxy refused p%40ss-w0rd", "w0rd"),
        ("sent YW5uOmh1bnRlcg== to it", "YW5u"),
        ("Authorization: Bearer eyJhbGciOi.never.given", "eyJ"),
        ("-----BEGIN EC PRIVATE KEY-----\nMHcCAQ\nshort==\n-----END EC PRIVATE KEY-----", "short"),
    ],
)
def test_a_secret_leaves_a_log_and_a_description(line, secret):
    assert secret not in SCRUBBER.log(line)
    assert secret not in json.loads(SCRUBBER.description({"message": line}))["message"]


def test_what_a_script_shares_with_any_log_stays():
    line = "kubelet.service: /usr/bin/enrol --server demo.example.com has failed"
    assert SCRUBBER.log(line) == f"{line}\n"


def test_a_description_keeps_its_shape_and_scrubs_what_is_not_json():
    value = {"on": True, "count": 2, "none": None, "pair": (0.5, "open-sesame"), "at": date(2026, 1, 2)}
    described = json.loads(SCRUBBER.description({**value, "bytes": b"token=never-given"}))
    assert "never-given" not in described.pop("bytes")
    assert described == {"on": True, "count": 2, "none": None, "pair": [0.5, "[hidden]"], "at": "2026-01-02"}


def test_a_description_takes_a_few_times_its_size_in_memory():
    machines = [{"Tags": [{"Key": "Name", "Value": "nodes"}] * 20, "Ports": list(range(200))}] * 500
    tracemalloc.start()
    try:
        size = len(SCRUBBER.description(machines))
        __, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 6 * size
