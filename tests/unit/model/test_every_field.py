"""No field is passed over in silence."""

import json

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.model.resources import aws_resources

from support.planning import WORKERS, example_with
from unit.model.samples import honoured_fields, sample_for

# These are honoured by agreeing with the rest of the cluster, or have a value that is never applied.
ONLY_CHECKED = {
    "authorization.alwaysAllow": {},
    "containerRuntime": "docker",
    "kubeAPIServer.serviceClusterIPRange": "10.99.0.0/16",
    "kubeControllerManager.allocateNodeCIDRs": False,
    "kubeControllerManager.clusterCIDR": "10.99.0.0/16",
    "kubeDNS.provider": "KubeDNS",
    "kubeProxy.enabled": False,
    **{
        f"{section}.{field}": value
        for section in ("kubelet", "masterKubelet")
        for field, value in (
            ("anonymousAuth", True),
            ("authenticationTokenWebhook", False),
            ("authorizationMode", "AlwaysAllow"),
            ("readOnlyPort", 1),
        )
    },
}
# Only a run that reads the store can apply it; lifecycle/test_adoption.py has that.
FROM_THE_STORE = {"encryptionConfig"}
SECTIONS = [
    (kind, section)
    for kind in ("Cluster", "InstanceGroup")
    for section in sorted(
        {path.partition(".")[0] for path in honoured_fields(kind)} - {"authorization", *FROM_THE_STORE}
    )
]


def outcome(kind, spec, machine_type):
    groups = {WORKERS: {"machineType": machine_type, **(spec if kind == "InstanceGroup" else {})}}
    planned = example_with(spec if kind == "Cluster" else {}, groups)
    assert not planned.errors
    return json.dumps([planned.configs, {**planned.document, "findings": []}, _labels(planned)])


def _labels(planned):
    """The controller, not the node config, puts these on nodes."""
    return [group.tags for group in aws_resources(planned.plan).groups]


@pytest.mark.parametrize(("kind", "section"), SECTIONS)
def test_an_honoured_field_changes_the_node_config_or_the_plan(kind, section):
    for path in honoured_fields(kind):
        if path.partition(".")[0] == section and path not in ONLY_CHECKED:
            machine_type = "m7g.large" if path.endswith("Arm64") else "m7i.large"
            without = outcome(kind, sample_for(kind, path, with_field=False), machine_type)
            assert outcome(kind, sample_for(kind, path), machine_type) != without, path


@pytest.mark.parametrize("path", ONLY_CHECKED)
def test_a_value_that_is_not_applied_gets_a_finding(path):
    planned = example_with(set={f"spec.{path}": ONLY_CHECKED[path]})
    assert any(f"spec.{path}".startswith(field) for field in {**planned.errors, **planned.warnings})
    assert planned.errors or planned.configs == example_with().configs
