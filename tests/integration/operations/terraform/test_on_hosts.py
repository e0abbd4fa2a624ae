"""A change of the workers' way to the API, by terraform.yml and OpenTofu alone, while a worker calls."""

import pytest

from integration.operations.terraform.tofu import Tofu
from support.api_variants import Edge
from support.lab import output_of, running_lab
from support.migration_walk import Walk, write_manifest

pytestmark = [pytest.mark.hosts, pytest.mark.long]


def test_turning_the_internal_api_on_costs_a_client_on_a_worker_no_call(tmp_path):
    before, after = Edge("Network"), Edge("Network", internal=True)
    write_manifest(tmp_path / "cluster.yaml", before, ssh=False)
    with running_lab(tmp_path / "lab", tmp_path / "cluster.yaml") as lab:
        walk, tofu = Walk(lab, tmp_path), Tofu.on(lab, tmp_path / "module")

        def next_stage(edge):
            given = walk.variables(edge, ssh=False)
            said = output_of(lab.playbook("terraform", slipway_terraform_dir=tofu.folder, **given))
            tofu.apply()
            return "More stages follow" in said

        assert not next_stage(before)
        output_of(lab.playbook("validate"))
        walk.start_calling()
        assert [next_stage(after) for _ in range(3)] == [True, True, False]

        calls = walk.calls()
        assert len(calls) > 100 and [call for call in calls if call["result"] != 200] == []
        assert calls[0]["address"].startswith("10.") and not calls[-1]["address"].startswith("10.")
        output_of(lab.playbook("kubeconfig"))
        lab.await_ready(lab.replace("nodes", walk.worker))
