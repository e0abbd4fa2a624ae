"""Renewal, new leaves, and a rotation stage by stage with a machine of the inventory's. In order."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.protocol import EXPIRY_ANNOTATION
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki import certificates as pki

from support.lab import output_of, running_lab
from support.machines import launch_outside_machine

pytestmark = [pytest.mark.hosts, pytest.mark.long]

PKI = "/srv/kubernetes"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.site(slipway_timeout=600)
        yield lab


def certificate(lab, instance, stem):
    return pki.load_certificate(lab.sh(instance, f"cat {PKI}/{stem}.crt").encode())


def test_a_members_certificate_near_its_end_is_warned_of_and_renews_by_itself(lab):
    (member,), soon = lab.instances("control-plane-a"), timedelta(days=20)
    profile = pki.Profile("kube-apiserver", lifetime=soon)
    ending = pki.certificate_pem(pki.new_authority("any").issue(profile, pki.new_ec_key().public_key())).decode()
    lab.sh(member, f"echo '{ending}' >{PKI}/kube-apiserver/kubelet-api.crt")
    lab.kubectl("annotate", "--overwrite", "node", member, f"{EXPIRY_ANNOTATION}={datetime.now(UTC) + soon}")
    for playbook in ("validate", "doctor"):
        assert f"near its end on {member}" in lab.playbook(playbook).stderr

    assert lab.sh(member, "systemctl is-active slipway-nodeup.timer") == "active"
    lab.sh(member, "systemctl start --wait slipway-nodeup")
    assert certificate(lab, member, "kube-apiserver/kubelet-api").not_valid_after_utc > datetime.now(UTC) + 20 * soon
    validated = lab.playbook("validate")
    assert validated.returncode == 0 and "near its end" not in validated.stderr


def test_every_machine_gets_new_leaves_from_the_same_authorities(lab):
    (member,), worker = lab.instances("control-plane-a"), lab.instances("nodes")[0]
    stems = [
        (worker, "kubelet"),
        (worker, "kubelet-server"),
        (member, "kube-apiserver/server"),
        (member, "etcd-main/peer"),
    ]

    def keys():
        return [pki.public_key_pem(certificate(lab, *place).public_key()) for place in stems]

    before, authority = keys(), certificate(lab, member, "ca")
    output_of(lab.playbook("rotate", slipway_timeout=600))
    assert not set(before) & set(keys())
    assert certificate(lab, member, "ca") == authority


def test_a_rotation_waits_for_every_machine_and_can_rest_between_stages(lab, tmp_path):
    outside, inventory = launch_outside_machine(lab, tmp_path)
    lab.site("-i", str(inventory))
    lab.await_ready("rack-1")

    def rotate(stage, *options):
        return lab.playbook("rotate", *options, slipway_rotate=stage, slipway_timeout=600)

    assert "The stage trust has not reached rack-1" in rotate("trust").stdout
    assert "The stage trust is not finished" in rotate("switch").stdout
    for stage in ("trust", "switch"):
        output_of(rotate(stage, "-i", str(inventory)))
        lab.await_ready(lab.replace("nodes", lab.instances("nodes")[0]))
    assert "distrust: nothing trusts" in output_of(rotate("authorities", "-i", str(inventory)))

    assert lab.sh(outside, f"grep -c BEGIN {PKI}/ca.crt") == "1"
    certificate(lab, outside, "kubelet").verify_directly_issued_by(certificate(lab, outside, "ca"))
    assert json.loads(lab.kubectl("get", "--raw", "/api/v1/nodes/rack-1/proxy/pods"))["kind"] == "PodList"
