import os
from pathlib import Path

from slipway_lab.site import PRIVATE_LOGIN

from support.air_gap import (
    MEMBER,
    WORKERS,
    assert_nothing_left_the_vpc,
    assert_secret,
    names_asked_for,
    sent_user_data,
    verdicts,
)
from support.lab import output_of


def test_machines_with_no_python_an_old_systemd_or_a_read_only_usr_come_up(lab):
    (member,), (worker,) = lab.instances(MEMBER), lab.instances(WORKERS)
    assert lab.ready_nodes() == {member, worker}
    assert "/opt/kops/python/bin/python3" in lab.sh(member, "ls /run/marked; pgrep -af 'nodeup controller'")
    assert lab.sh(member, "stat -c %a /run/kops-controller") == "700"
    assert "/opt/bin/kubelet" in lab.sh(worker, "pgrep -a kubelet")
    assert all(len(data) <= 16384 for data in sent_user_data(lab.client("ec2")))


def test_pods_run_from_the_private_registry(lab):
    assert verdicts(output_of(lab.playbook("smoke"))) == ["passed"] * 3 + ["skipped"] * 2


def test_nothing_has_left_the_vpc(lab):
    assert "sts.eu-west-1.amazonaws.com" in names_asked_for(lab)
    assert_nothing_left_the_vpc(lab)


def test_the_registrys_password_shows_nowhere(lab):
    log = Path(os.environ["ANSIBLE_LOG_PATH"]).read_text()
    assert "+++ after" in log
    assert_secret(lab, PRIVATE_LOGIN.rpartition(":")[2], log)
