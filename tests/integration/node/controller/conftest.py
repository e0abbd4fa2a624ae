import pytest

from integration.node.controller.controller import running_controller
from integration.node.controller.world import World


@pytest.fixture(scope="module")
def controller(tmp_path_factory):
    with running_controller(
        tmp_path_factory.mktemp("controller"), World(route_tables={"rtb-1": {}, "rtb-2": {}})
    ) as one:
        yield one


@pytest.fixture
def world(controller):
    return controller.world
