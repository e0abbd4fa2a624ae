"""Which new machines get their config side by side."""

from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import paths
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.hosts import Inventory
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.successors import taken_together


def host(group, role="node", python="/usr/bin/python3"):
    reached = {"ansible_python_interpreter": python} if python else {}
    return {"slipway_instance_group": group, "slipway_role": role, **reached}


def test_new_workers_of_any_group_go_together_if_they_have_ssh_and_python():
    workers = {"a": host("x"), "b": host("y"), "bare": host("z", python=paths.PYTHON), "closed": host("x", python="")}
    inventory = Inventory({**workers, "api": host("api", "api_server")})
    assert taken_together(inventory, [*inventory.hosts, "outside"]) == {"a": "x", "b": "y"}
    assert taken_together(inventory, ["a", "api"]) == {}
