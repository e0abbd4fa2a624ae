"""Replacing workers, with OpenStack's APIs and a real API server."""

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.admin import Admin
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling import setbacks
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.review import wanted_of

from support import openstack_project
from support.lab import running_lab
from support.relay import Run, healthy_api, join

pytestmark = pytest.mark.long


def test_each_successor_is_made_once_its_predecessor_is_gone(tmp_path, monkeypatch):
    with running_lab(tmp_path / "lab", openstack_project.EXAMPLE, "--api-only") as lab, healthy_api() as kube:
        monkeypatch.setattr(Admin, "clients", lambda *_: [kube])
        project = openstack_project.Project(lab)
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(lab.home / "clouds.yaml"))
        monkeypatch.setenv("OS_CLOUD", "lab")
        text = openstack_project.manifest(nodes={"minSize": 2, "maxSize": 2})
        wanted = wanted_of(project.apply(text, use_ssh=False).nodes, None)
        run = Run(project.settings(text), text, {"use_ssh": False, "replace": ("nodes",), "timeout": 120})
        joined = []

        def join_the_new():
            new = [one for one in run.live().machines() if one.id not in joined and one.group.name in wanted]
            for machine in new:
                join(kube, machine.id, wanted[machine.group.name].fingerprint)
                joined.append(machine.id)
            return len(new)

        join_the_new()
        old, made, start = lab.instances("nodes"), [], setbacks.start_successors
        monkeypatch.setattr(setbacks, "start_successors", lambda live: (start(live), made.append(join_the_new())))
        run.to_the_end()
        assert made == [1, 1] and run.notes.left == {}
        assert len(lab.instances("nodes")) == 2 and set(old).isdisjoint(lab.instances("nodes"))
