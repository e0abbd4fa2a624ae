"""A batch of workers is logged in to as Ansible would log in, or is left to the role."""

import subprocess
import sys

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.nodes.logins import Login, login_of

KEYWORDS = {"become_method": "sudo", "become_user": "root", "password": None, "become_pass": None}


def login(keywords=(), **variables):
    return login_of({"inventory_hostname": "i-1", **variables}, lambda value: value, KEYWORDS | dict(keywords))


def test_ssh_gets_the_user_the_key_the_port_and_the_arguments():
    found = login(
        ansible_user="core",
        ansible_ssh_private_key_file="/my keys/id",
        ansible_port=2222,
        ansible_ssh_common_args="-F /dev/null -o 'ProxyCommand=jump %h'",
        ansible_ssh_extra_args="-oConnectTimeout=7",
    )
    # With -G, ssh prints its settings and connects to nothing.
    shown = subprocess.check_output(["ssh", "-G", *found.ssh_arguments, "i-1"], text=True).splitlines()
    assert {"user core", "identityfile /my keys/id", "port 2222", "proxycommand jump %h", "connecttimeout 7"} <= set(
        shown
    )


def test_the_chosen_python_runs_the_module(tmp_path):
    (tmp_path / "sudo").write_text('#!/bin/sh\nshift; exec "$@"\n')
    (tmp_path / "sudo").chmod(0o755)
    command = login(ansible_python_interpreter=f"/usr/bin/env CHOSEN=yes {sys.executable}").command
    program = b"import os; print(os.environ['CHOSEN'])"
    assert (
        subprocess.check_output(["sh", "-c", command], input=program, env={"PATH": f"{tmp_path}:/usr/bin"}) == b"yes\n"
    )
    assert login(ansible_python_interpreter="auto_silent").python == Login().python


@pytest.mark.parametrize(
    "given",
    [
        {"ansible_connection": "community.aws.aws_ssm"},
        {"ansible_host": "10.0.0.1"},
        {"ansible_password": "secret"},
        {"ansible_ssh_executable": "tsh"},
        {"ansible_become": "no"},
        {"ansible_become_method": "doas"},
        {"ansible_become_user": "other"},
        {"ansible_become_password": "secret"},
        {"ansible_become_exe": "sudo.ws"},
        {"ansible_become_flags": "-E"},
        {"keywords": {"become_method": "su"}},
        {"keywords": {"become_pass": "asked for"}},
    ],
    ids=str,
)
def test_what_plain_ssh_and_sudo_cannot_do_is_left_to_the_role(given):
    assert login(ansible_become=True, ansible_become_user="root")
    assert login(**given) is None
