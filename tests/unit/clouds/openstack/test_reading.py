"""What a run that only looks asks of OpenStack once."""

from unittest import mock

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.openstack.connection import (
    COMPUTE,
    IMAGE,
    READ_CONSOLE,
    Api,
)
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.reading import reading_once


@pytest.mark.parametrize(("action", "reads"), [(READ_CONSOLE, 1), ({"reboot": {}}, 2)])
def test_reading_a_console_is_no_write_though_it_is_a_post(action, reads):
    api, service = Api.__new__(Api), mock.Mock()
    service.request.return_value = mock.Mock(status_code=200, json=lambda: {"id": "a"})
    with mock.patch.object(Api, "_proxy", return_value=service), reading_once():
        api.find(IMAGE, "/images/a")
        api.send(COMPUTE, "POST", "/servers/b/action", json=action)
        assert api.find(IMAGE, "/images/a") == {"id": "a"}
    assert [call.args[1] for call in service.request.call_args_list].count("GET") == reads
