"""What a run that only looks asks of OpenStack once."""

from unittest import mock

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.openstack.connection import (
    COMPUTE,
    IMAGE,
    READ_CONSOLE,
    TRY_LOGIN,
    Api,
)
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.reading import reading_once

ACTION = "/servers/b/action"


@pytest.mark.parametrize(
    ("path", "body", "reads"), [(ACTION, READ_CONSOLE, 1), (TRY_LOGIN, {"auth": {}}, 1), (ACTION, {"reboot": {}}, 2)]
)
def test_only_a_post_that_changes_something_ends_the_sharing(path, body, reads):
    api, service = Api.__new__(Api), mock.Mock()
    service.request.return_value = mock.Mock(status_code=200, json=lambda: {"id": "a"})
    with mock.patch.object(Api, "_proxy", return_value=service), reading_once():
        api.find(IMAGE, "/images/a")
        api.send(COMPUTE, "POST", path, json=body)
        assert api.find(IMAGE, "/images/a") == {"id": "a"}
    assert [call.args[1] for call in service.request.call_args_list].count("GET") == reads
