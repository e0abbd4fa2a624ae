"""A misspelt variable is told from Slipway's other names and from the user's own."""

import re

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import VARIABLES
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.spelling import misspellings

from support.lab import REPOSITORY


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("slipway_only_group", "only_groups"),
        ("slipway_addon", "addons"),
        ("slipway_add_ons", "addons"),
        ("slipway_confrim", "confirm"),
        ("slipway_sett", "set"),
        ("slipway_timout", "timeout"),
        ("slipway_cloudOnly", "cloud_only"),
        ("slipway_public_ssh_key", "ssh_public_key"),
        ("slipway_ssh_private_key", "ssh_private_key_file"),
        ("slipway_boostrap_rout", "bootstrap_route"),
        ("slipway_setings_file", "settings_file"),
        ("slipwya_replace", "replace"),
        ("SLIPWAY_OFFLINE", "offline"),
    ],
)
def test_a_slip_is_named_with_the_nearest_variable(typed, meant):
    assert misspellings([typed]) == [f"{typed} is not a variable of Slipway's. Did you mean slipway_{meant}?"]


def test_the_users_own_names_pass():
    own = ["env", "team", "region", "net", "awx", "plan", "manifest_dir", "addons_common", "backup_bucket", "ssh_key"]
    assert misspellings([*(f"slipway_{name}" for name in own), "slipway_ssh_public_key", "slipway", "timeout"]) == []


def test_every_name_that_the_collection_uses_passes():
    folders = ("playbooks", "roles", "plugins", "extensions/lab")
    files = (
        file for folder in folders for suffix in ("py", "yml") for file in (REPOSITORY / folder).rglob(f"*.{suffix}")
    )
    texts = [file.read_text() for file in files if file.name != "spelling.py"]
    names = {name for text in texts for name in re.findall(r"\bslipway_\w*[a-z]\b", text)} - set(VARIABLES)
    assert {"slipway_role", "slipway_zones", "slipway_plan_result", "slipway_awx_name"} <= names
    assert [line for name in names for line in misspellings([name])] == []
