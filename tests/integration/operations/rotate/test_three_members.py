"""Three members and two workers get new CAs under two clients."""

import json
from base64 import b64decode

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError

from support.clients import admin_client, two_clients
from support.lab import EXAMPLES, changed_counts, eventually, output_of, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

TOKEN_SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "type": "kubernetes.io/service-account-token",
    "metadata": {"name": "lasting", "annotations": {"kubernetes.io/service-account.name": "default"}},
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab"), EXAMPLES / "three-members.yaml") as lab:
        lab.site(slipway_timeout=600)
        yield lab


def lasting_token(lab):
    return b64decode(eventually(lambda: lab.kubectl("get", "secret/lasting", "-o", "jsonpath={.data.token}"))).decode()


def is_good(lab, token):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
    answer = admin_client(lab, 30).send("POST", "/apis/authentication.k8s.io/v1/tokenreviews", review)
    return json.loads(answer)["status"].get("authenticated", False)


def test_a_full_rotation_goes_unnoticed_and_shuts_the_old_credentials_out(lab):
    (member,), workers = lab.instances("control-plane-a"), lab.instances("nodes")
    lab.kubectl("apply", "--filename=-", text=json.dumps(TOKEN_SECRET))
    old_admin, old_tokens = admin_client(lab, 30), [lasting_token(lab), lab.kubectl("create", "token", "default")]
    assert all(is_good(lab, token) for token in old_tokens)

    with two_clients(lab, member) as seen:
        output_of(lab.playbook("rotate", slipway_rotate="authorities", slipway_timeout=600))

    with pytest.raises(SlipwayError, match="TLS"):
        old_admin.get("/api/v1/nodes")
    old_admin.server.tls.load_verify_locations(cadata=lab.sh(member, "cat /srv/kubernetes/ca.crt"))
    with pytest.raises(SlipwayError, match="401"):
        old_admin.get("/api/v1/nodes")
    assert [is_good(lab, token) for token in (*old_tokens, lasting_token(lab))] == [False, False, True]

    # CoreDNS learns of this Service only if its pods trust the new CA and have a new token.
    address = lab.kubectl("create", "service", "clusterip", "later", "--tcp=80", "-o", "jsonpath={.spec.clusterIP}")
    lookup = ("kubectl", "exec", "deployment/guarded", "--", "nslookup", "later.default.svc.cluster.local")
    eventually(lambda: address in lab.shell(*lookup).stdout, 90)

    assert lab.instances("nodes") == workers
    lab.await_ready(lab.replace("nodes", workers[0]))
    lab.site()
    assert set(changed_counts(lab.site()).values()) == {0}
    seen.assert_unharmed()
