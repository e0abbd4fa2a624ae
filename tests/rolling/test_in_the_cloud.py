"""Rolling updates against the cloud API alone, driven as the playbook drives them."""

import json
from dataclasses import dataclass, replace

import pytest
import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.cluster.admin import Admin
from ansible_collections.slipway.cluster.plugins.plugin_utils.compiler import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.manifest.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.rolling.rounds import Planner
from ansible_collections.slipway.cluster.plugins.plugin_utils.rolling.stepping import Stepper
from cloud_fields.harness import Account, manifest, quiet

OLD = {"kubernetesVersion": "1.33.4"}


@dataclass
class Run:
    account: Account
    text: str
    more: dict

    def _opened(self):
        settings = replace(self.account.settings, manifest_text=self.text, **self.more)
        plan = require_plan(settings)
        return Admin(plan, settings), plan, settings

    def planner(self):
        return Planner(*self._opened(), Findings(), quiet, {})

    def take(self, step):
        _, due = Stepper(*self._opened(), quiet, step, []).begin()
        Stepper(*self._opened(), quiet, step, []).finish(due)

    def to_the_end(self):
        """Return the group of each step."""
        taken = []
        while steps := self.planner().next_round(is_first=not taken).steps:
            assert len(taken) < 10
            for step in steps:
                self.take(step)
                taken.append(step.group)
        return taken


def programs(account, group, role):
    """Return the release of each program that a new machine of the group would get."""
    digest = json.loads(account.stored(f"slipway/groups/{group}.json"))["config_sha256"]
    config = yaml.safe_load(account.stored(f"igconfig/{role}/{group}/{digest}/nodeupconfig.yaml"))
    return {asset["name"]: asset["url"].split("/v")[-1].split("/")[0].split("-")[0] for asset in config["Assets"]}


def test_an_upgrade_reaches_no_kubelet_until_every_api_server_has_it(account):
    account.prepare(manifest(OLD))
    account.apply(manifest(OLD))
    template, findings = account.template("nodes"), Findings()
    assert account.apply(manifest(), findings=findings).changes == []
    assert "needs-upgrade" in [finding.code for finding in findings.warnings]

    run = Run(account, manifest(), {})
    (step,) = run.planner().next_round(is_first=True).steps
    member = programs(account, "member", "control-plane")
    assert (member["kube-apiserver"], member["kubelet"], member["etcd"]) == ("1.34.3", "1.33.4", "3.6.12")
    assert step.group == "member" and account.template("nodes") == template
    assert account.apply(manifest()).changes == [], "site.yml neither goes on nor back"
    assert ("spec.kubernetesVersion", "unchangeable") in account.refusals(manifest(OLD))

    assert run.to_the_end() == ["member", "member", "nodes"]
    assert programs(account, "nodes", "node")["kubelet"] == "1.34.3"
    assert "api_server_version" not in json.loads(account.stored("slipway/cluster.json"))


def test_site_holds_the_version_also_where_the_cloud_tells_a_subnets_zone(account):
    subnets = [
        {"name": "a", "zone": "eu-west-1a", "type": "Public", "id": "subnet-0a"},
        {"name": "b", "type": "Public", "id": "subnet-0b"},
    ]
    shared = {"networkID": "vpc-0a", "subnets": subnets}
    account.prepare(manifest(shared))
    account.apply(manifest({**shared, **OLD}))
    assert account.apply(manifest(shared)).changes == []


def test_a_preview_says_why_and_writes_nothing(account):
    others = {name: {} for name in ("tagged", "tainted", "scripted")}
    account.prepare(manifest(**others))
    account.apply(manifest(**others))
    changed = manifest(
        nodes={"machineType": "t3.large"},
        tagged={"cloudLabels": {"team": "a"}},
        tainted={"taints": ["gpu=yes:NoSchedule"]},
        scripted={"additionalUserData": [{"name": "a.sh", "type": "text/x-shellscript", "content": "true"}]},
    )
    account.cloud.clear_calls()
    found = Run(account, changed, {}).planner().preview().outdated
    assert account.writes() == []
    assert {one.group.name: (one.remedy, one.reasons[0]) for one in found} == {
        "nodes": ("replace", "its machine type is t3.medium, not t3.large"),
        "tagged": ("retag", "it lacks tags"),
        "tainted": ("replace", "its taints differ"),
        "scripted": ("replace", "its additionalUserData differs"),
    }
    tagged = account.instance_id("tagged")
    assert Run(account, changed, {"only_groups": ("tagged",)}).to_the_end() == ["tagged"]
    assert account.instance_id("tagged") == tagged


def test_a_request_to_replace_resumes_and_is_then_forgotten(account):
    account.prepare(manifest())
    account.apply(manifest())
    with pytest.raises(SlipwayError, match="names nodse, which is no machine"):
        Run(account, manifest(), {"replace": ("nodse",)}).to_the_end()
    run = Run(account, manifest(), {"replace": ("all",)})
    run.take(run.planner().next_round(is_first=True).steps[0])
    assert run.to_the_end() == ["nodes"]
    with pytest.raises(account.client("s3").exceptions.NoSuchKey):
        account.stored("slipway/rolling-update.json")
