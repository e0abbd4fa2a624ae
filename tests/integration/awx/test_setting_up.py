"""playbooks/awx.yml, with the real awx.awx modules."""

import json
import subprocess
import sys
from zipfile import ZipFile

import pytest

from integration.awx.stand_in import Awx, serving
from support.lab import REPOSITORY, execute, output_of, playbook_line

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def collections(tmp_path_factory):
    """The package `ansible` has the collection, and comes from PyPI."""
    folder = tmp_path_factory.mktemp("collections")
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "ansible==12.3.0"], cwd=folder, check=True
    )
    with ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith("ansible_collections/awx/")])
    return folder


def set_up(collections, **variables):
    awx = Awx()
    for kind, name in (("organizations", "Default"), ("credentials", "cloud"), ("credentials", "machines")):
        awx.add(kind, name=name)
    given = {"repository": "https://git.example.com/slipway", "image": "example", "credentials": ["cloud", "machines"]}
    line = playbook_line("awx", **{f"slipway_awx_{name}": value for name, value in (given | variables).items()})
    with serving(awx) as url:
        place = {"CONTROLLER_HOST": url, "CONTROLLER_OAUTH_TOKEN": "any", "ANSIBLE_COLLECTIONS_PATH": str(collections)}
        output_of(execute(line, place))
    return awx


def asked(awx, template):
    return [question["variable"] for question in awx.surveys.get(f"Slipway: {template}", {}).get("spec", ())]


def test_the_workflow_leads_from_plan_through_approval_to_apply_and_validate(collections):
    awx = set_up(collections)
    (node,), names = awx.find("workflow_job_template_nodes", identifier="plan"), []
    while node:
        names.append(awx.objects[node["unified_job_template"]]["name"].removeprefix("Slipway: "))
        node = next(iter(awx.links.get((node["id"], "success_nodes"), ())), None)
    assert names == ["plan", "approve the plan", "apply", "validate"]

    for template in awx.find("job_templates"):
        assert (REPOSITORY / template["playbook"]).is_file()
        assert [one["name"] for one in awx.links[template["id"], "credentials"]] == ["cloud", "machines"]
    (apply,) = awx.find("job_templates", name="Slipway: apply")
    assert json.loads(apply["extra_vars"])["slipway_approved_plan"].startswith("{{ slipway_plan_result.digest")
    assert asked(awx, "destroy") == ["slipway_manifest_text", "slipway_ssh_public_key", "slipway_confirm"]
    assert asked(awx, "plan, approve, apply, validate") == ["slipway_manifest_text", "slipway_ssh_public_key"]


def test_no_survey_asks_what_the_variables_answer(collections):
    given = {"slipway_manifest": "clusters/prod.yaml", "slipway_ssh_public_key": "ssh-ed25519 AAAA"}
    awx = set_up(collections, variables=given, inventory_file="prod.slipway.yml", inventory_credential="cloud")
    assert (asked(awx, "site"), asked(awx, "destroy")) == ([], ["slipway_confirm"])
    assert [source["source_path"] for source in awx.find("inventory_sources")] == ["prod.slipway.yml"]
