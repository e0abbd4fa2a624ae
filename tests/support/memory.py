"""Runs that take their settings as an action does, and stores as release 0.2.0 left them."""

import json
from dataclasses import replace

from ansible_collections.slipway.cluster.plugins.module_utils.common.store import layout
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.registry import open_cloud
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import load_settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply.apply import apply_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.variables.memory import recall

from support.aws_account import quiet

SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
OTHER_SSH_KEY = SSH_KEY[:-1] + "g"
ADDED_SINCE_0_2_0 = ("cloud", "account", "region", "etcd_volumes", "stopped_members", "flannel_backend")


def recalled(account, text, **variables):
    """Return the settings of a run that gives these variables, and of the others only the way to the cloud."""
    given = {"aws": account.settings.aws, "cloud_only": True, "dns_wait": 1, "work_dir": str(account.folder / "work")}
    given |= {"manifest_text": text, **variables}
    return recall(load_settings({f"slipway_{name}": value for name, value in given.items()}))


def run(account, text, *, check=False, **variables):
    account.cloud.clear_calls()
    settings = recalled(account, text, **variables)
    findings = Findings()
    return apply_plan(require_plan(settings, findings), settings, findings, check=check, say=quiet)


def build(account, text, **variables):
    account.prepare(text)
    return run(account, text, **{"file_mirror": account.settings.file_mirror, "cloud_controller": False, **variables})


def store_of(account, text):
    settings = replace(account.settings, manifest_text=text)
    return open_cloud(require_plan(settings).cluster, settings).traces.store


def as_of_0_2_0(store):
    record = json.loads(store.get(layout.CLUSTER))
    kept = {key: value for key, value in record.items() if key not in ADDED_SINCE_0_2_0}
    store.put(layout.CLUSTER, json.dumps(kept).encode())
    for path in store.list(layout.REVISIONS):
        store.delete(path)
