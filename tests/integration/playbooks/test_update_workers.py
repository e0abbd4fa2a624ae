"""update_workers in Ansible, which has a machine's variables from many places. A script stands in for ssh."""

import json
import os

import yaml

from support.lab import execute, output_of

SSH = """#!/bin/bash
echo "$@" >"$(dirname "$0")/${@: -2:1}.line"
echo; cat >/dev/null
echo '{"changed": false, "held": false, "state": "done", "undone": {}, "changes": []}'
"""


def test_each_machine_has_the_variables_that_its_role_would_have(tmp_path):
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "config").touch()
    inventory = {"vars": {"ansible_port": "{{ 2000 + 22 }}"}, "hosts": {"odd": {"ansible_become_method": "doas"}}}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"all": inventory}))
    node = {
        "kube_env": "CloudProvider: aws\nConfigServer: {}\n",
        "ca_bundle": "",
        "config_file": str(tmp_path / "config"),
    }
    options = {
        "nodes": {"nodes": node},
        "machines": {"plain": "nodes", "odd": "nodes"},
        "hosts": [{"name": "plain", "ansible_user": "ubuntu", "ansible_python_interpreter": "/usr/bin/python3"}],
        "ssh_config": os.devnull,
    }
    tasks = [
        {"slipway.cluster.update_workers": options, "register": "batch"},
        {"assert": {"that": ["batch.for_role == ['odd']", "batch.failures == {}"]}},
    ]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    line = [
        f"{tmp_path}/play.yml",
        f"-i{tmp_path}/hosts.yml",
        "-eansible_python_interpreter=/chosen",
        "--private-key=/key",
    ]
    output_of(execute(["sh", "-c", f'PATH={tmp_path}:$PATH exec ansible-playbook "$@"', "sh", *line]))
    words = set((tmp_path / "plain.line").read_text().split())
    assert {'-oPort="2022"', '-oUser="ubuntu"', '-oIdentityFile="/key"', "/chosen;"} <= words
    assert not (tmp_path / "odd.line").exists()
