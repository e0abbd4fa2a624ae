"""An API server whose etcd is down sends its callers to the others. The members are real; iptables is a list."""

import subprocess

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd import fence

from support.lab import eventually


@pytest.fixture
def rules(members, monkeypatch):
    """Start three members, and return the packet rules of the machine a."""
    members.start()
    machine, table = members.machines["a"], []
    run = machine.run

    def with_iptables(*command, **options):
        if command[0] != "iptables":
            return run(*command, **options)
        verb, rule = command[2], " ".join(command[3:])
        if verb != "--check":
            {"--insert": table.append, "--delete": table.remove}[verb](rule)
        return subprocess.CompletedProcess(command, int(rule not in table))

    monkeypatch.setattr(machine, "run", with_iptables)
    return table


def test_callers_are_refused_only_while_another_member_is_better(members, rules, monkeypatch):
    def look():
        # Each look is a new agent's, which must find the rule that the last one left.
        fence.Fence(members["a"], 443).look()
        return rules

    members.machines["a"].stop()
    eventually(members["b"].serves_reads)
    assert look() == []
    monkeypatch.setattr(fence, "GRACE_SECONDS", 0)
    assert look() == look() == ["INPUT ! -i lo -p tcp --dport 443 -j REJECT --reject-with tcp-reset"]
    members.run_nodeup("a")
    eventually(lambda: not look())

    members.machines["a"].stop()
    eventually(look)
    members.machines["b"].stop()
    assert look() == []
