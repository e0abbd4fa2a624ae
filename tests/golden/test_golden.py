"""The plan file, the Terraform output and the node config of each manifest in manifests/, against those in expected/.

One manifest of each cloud has its outputs there whole; the others have their differences from those.
After an intended change, run this file with UPDATE_GOLDEN=1 and read the diff.
"""

import difflib
import json
import os
from collections import defaultdict
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.references import Values
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.boot import user_data
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.node_config import node_config
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.proving import prove_offline
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.terraform.render import render_offline
from ansible_collections.slipway.cluster.plugins.plugin_utils.report.plan_file import plan_document
from ansible_collections.slipway.cluster.plugins.plugin_utils.state import nodes

HERE = Path(__file__).parent
MANIFESTS = sorted(path.stem for path in (HERE / "manifests").glob("*.yaml"))
BASES = {"aws": "aws-private", "openstack": "openstack-octavia"}
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f golden"
KEYSETS = defaultdict(lambda: SimpleNamespace(bundle="(certificates)", primary_id="1", leaf_generation=0))
CHECKSUMS = defaultdict(lambda: "(published)")


@pytest.fixture(autouse=True)
def masked_nodeup(monkeypatch):
    """Keep nodeup's hash and its launcher's sources out, so that editing nodeup changes no golden file."""
    monkeypatch.setattr(nodes, "nodeup_sha256", lambda: "(nodeup)")
    monkeypatch.setattr(user_data, "source", lambda name: f"# ({name})\n")


def digest(value):
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def as_yaml(value):
    plain = json.loads(json.dumps(value))
    return yaml.safe_dump(plain, default_flow_style=None, width=160)


def plan_text(plan, settings, findings):
    """Return the plan file, with a digest in place of each flow's hops and paths."""
    prove_offline(plan, settings, findings)
    document = plan_document(plan, findings)
    for flow in document["flows"]:
        flow["walk"] = digest([flow.pop("hops"), flow.pop("paths")])
        flow["port_ranges"] = " ".join(f"{low}-{high}" for low, high in flow["port_ranges"])
    return as_yaml(document)


def terraform_text(plan, settings, findings):
    """Return all the files in one text. A file that repeats an earlier one is only named."""
    first_names = {}
    parts = []
    for name, text in sorted(render_offline(plan, settings).items()):
        first = first_names.setdefault(text, name)
        parts.append(f"==> {name}\n{text}" if first == name else f"==> {name}: as {first}\n")
    return "".join(parts)


def node_config_text(plan, settings, findings):
    """Return each group's config. A section that repeats an earlier group's is only named."""
    first_groups = {}
    configs = {}
    for group in plan.cluster.groups:
        if group.role == "bastion":
            continue
        config = Values().resolve(node_config(plan, group, KEYSETS, CHECKSUMS))
        for key, section in config.items():
            first = first_groups.setdefault((key, digest(section)), group.name)
            if first != group.name and isinstance(section, (dict, list)) and section:
                config[key] = f"(as {first})"
        configs[group.name] = config
    return as_yaml(configs)


OUTPUTS = {"plan.yaml": plan_text, "terraform.txt": terraform_text, "node-config.yaml": node_config_text}


def output_for(name, output):
    text = (HERE / "manifests" / f"{name}.yaml").read_text()
    settings = Settings(manifest_text=text, offline=True, ssh_public_key=SSH_KEY)
    findings = Findings()
    return OUTPUTS[output](require_plan(settings, findings), settings, findings)


def difference(base, text):
    """Return a unified diff with no line numbers, which an edit elsewhere would shift."""
    lines = list(difflib.unified_diff(base.splitlines(keepends=True), text.splitlines(keepends=True), n=0))
    return "".join("@@\n" if line.startswith("@@") else line for line in lines[2:])


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("name", MANIFESTS)
def test_the_output_is_the_golden_one(name, output):
    base = BASES[name.partition("-")[0]]
    actual = output_for(name, output)
    golden = HERE / "expected" / name / output
    if name != base:
        actual = difference(output_for(base, output), actual)
        golden = golden.with_suffix(".diff")
    if os.environ.get("UPDATE_GOLDEN"):
        golden.parent.mkdir(parents=True, exist_ok=True)
        golden.write_text(actual)
    assert actual == golden.read_text(), "If this change is intended, run with UPDATE_GOLDEN=1."
