"""The slipway_* variables are converted as Ansible hands them over, and each mistake is named with its fix."""

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings, with_values


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("offline", "Yes", True),
        ("offline", "y", True),
        ("offline", 1, True),
        ("probe_hosts", "off", False),
        ("probe_hosts", False, False),
        ("timeout", "60", 60),
        ("confirm", 2024, "2024"),
        ("manifest", "a,b.yaml", ("a,b.yaml",)),
        ("forget", "slipway_set, addons", ("set", "addons")),
        ("addons", [{"name": "a"}], [{"name": "a"}]),
        ("aws", {"profile": "dev", "access_key": None}, {"profile": "dev"}),
        ("logins", {"Docker.io": "me:secret"}, {"registry-1.docker.io": "me:secret"}),
    ],
)
def test_a_value_takes_the_type_of_its_setting(name, given, expected):
    assert getattr(with_values(Settings(), {name: given}), name) == expected


def test_every_mistake_is_named_at_once():
    given = {"offline": "maybe", "timeout": 0, "ssh_user": {}, "delivery": "pull", "addons": ["a"], "replace": [1]}
    with pytest.raises(SlipwayError) as raised:
        with_values(Settings(), given)
    assert str(raised.value).splitlines() == [
        "slipway_offline is 'maybe'; write true or false.",
        "slipway_timeout is 0; write a whole number above zero.",
        "slipway_ssh_user must be text.",
        "slipway_delivery is 'pull'; choose both or push.",
        "slipway_addons must be a list of mappings.",
        "slipway_replace must be a string or a list of strings.",
    ]
