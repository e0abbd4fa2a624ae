"""Every server of the OpenStack example is replaced, on hosts."""

import pytest

from support.lab import EXAMPLES, changed_counts, output_of, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

GROUPS = ("bastions", "control-plane-a", "nodes")


def test_a_rolling_update_replaces_every_server_and_keeps_the_data(tmp_path):
    with running_lab(tmp_path / "lab", EXAMPLES / "openstack.yaml") as lab:
        lab.site(slipway_timeout=600)
        lab.kubectl("create", "configmap", "kept")
        before, ports = (
            [lab.instances(group) for group in GROUPS],
            {port.id for port in lab.openstack().network.ports()},
        )

        output_of(lab.playbook("rolling_update", slipway_replace="all", slipway_timeout=600))

        (bastion,), (member,), (worker,) = map(lab.instances, GROUPS)
        assert not any([server] in before for server in (bastion, member, worker))
        assert lab.ready_nodes() == {member, worker}
        assert "kept" in lab.kubectl("get", "configmaps")
        assert {port.id for port in lab.openstack().network.ports()} == ports
        assert set(changed_counts(output_of(lab.playbook("rolling_update"))).values()) == {0}
