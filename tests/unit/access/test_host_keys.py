import subprocess

from ansible_collections.slipway.cluster.plugins.plugin_utils.access.host_keys import keys_in
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.ssh import SshHost, SshOptions, write_ssh_config

CONSOLE = (
    "ci-info: authorized key ssh-rsa AAAAtheOperators\r\n"
    "-----BEGIN SSH HOST KEY KEYS-----\r\n"
    "ecdsa-sha2-nistp256 AAAAE2Vj+/A= root@ip-10-0-0-4\r\n"
    "[   12.5] a kernel line in between\r\n"
    "ssh-ed25519 AAAAC3Nz root@ip-10-0-0-4\r\n"
    "-----END SSH HOST KEY KEYS-----\r\n"
)


def test_only_a_whole_block_of_host_keys_counts():
    assert keys_in(CONSOLE) == ["ecdsa-sha2-nistp256 AAAAE2Vj+/A=", "ssh-ed25519 AAAAC3Nz"]
    assert keys_in(CONSOLE.partition("-----END")[0]) == []


def test_ssh_reads_the_config_as_meant_in_a_folder_with_an_awkward_name(tmp_path):
    folder = tmp_path / "my work's 100%"
    hosts = [SshHost("bastion", "lb.example.com", "admin", []), SshHost("i-1", "10.0.0.4", "ubuntu", [], "bastion")]
    config = write_ssh_config(folder, hosts, SshOptions())
    shown = subprocess.run(["ssh", "-G", "-F", config, "i-1"], capture_output=True, text=True, check=True).stdout
    options = dict(line.split(" ", 1) for line in shown.splitlines())
    assert options["userknownhostsfile"] == str(folder / "known_hosts")
    assert (options["hostkeyalias"], options["stricthostkeychecking"]) == ("i-1", "true")
    assert options["proxycommand"].endswith("-W %h:%p bastion")
