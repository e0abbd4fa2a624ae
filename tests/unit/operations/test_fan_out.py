"""Updating many workers at once. A script stands in for ssh, and answers as the two modules do."""

import os

from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import fingerprint
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.nodes import fan_out, pushed_files
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.nodes.logins import Login

KUBE_ENV = "CloudProvider: aws\nConfigServer: {}\n"
WELL = [f"well-{number}" for number in range(20)]
# On no well machine does nodeup end before it has started on them all.
SSH = f"""#!/bin/bash
cd "$(dirname "$0")"; host=${{@: -2:1}}
[ $host != closed ] || {{ echo "Connection refused" >&2; exit 255; }}
echo; read -r module
[ $module != node_files ] || {{ echo '{{"changed": true, "held": false}}'; exit; }}
case $host in
silent) echo "Broken pipe" >&2; exit 255;;
undone) echo '{{"state": "done", "undone": {{"fingerprint": "{fingerprint(KUBE_ENV)}", "reason": "it crashes"}}}}';;
*) touch $host
   for _ in {{1..600}}; do set -- well-*; [ $# = {len(WELL)} ] && break; sleep 0.1; done
   [ $# != {len(WELL)} ] || echo '{{"state": "done", "undone": {{}}, "changes": []}}';;
esac
"""


def test_nodeup_runs_on_the_whole_batch_at_once_and_each_failure_is_told_apart(tmp_path, monkeypatch):
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "config").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(fan_out, "RETRY_SECONDS", 0)
    monkeypatch.setattr(pushed_files, "nodeup_program", bytes)
    node = {"kube_env": KUBE_ENV, "ca_bundle": "", "config_file": str(tmp_path / "config")}
    nodes = {"a": node | {"kube_env": "CloudProvider: aws\nConfigServer: {a: b}\n"}, "b": node}
    batch = fan_out.FanOut(nodes, "unused", lambda module, _: f"{module}\n".encode(), 60, print)
    groups = dict.fromkeys(WELL, "a") | dict.fromkeys(["closed", "silent", "undone"], "b")
    results = batch.update(groups, dict.fromkeys(groups, Login()))
    assert [results.pop(name) for name in WELL] == [{"changed": True}] * len(WELL)
    outcomes = {name: result.get("outcome") for name, result in results.items() if result["failed"]}
    assert outcomes == {"closed": None, "silent": "silent", "undone": "undone"}
    assert results["closed"]["msg"] == "SSH does not reach closed: Connection refused"
