from contextlib import suppress
from pathlib import Path

import pytest
from slipway_lab.paths import Paths

from support.lab import EXAMPLES, running_lab

pytestmark = pytest.mark.long


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            found += [link.parent.name] * str(link.readlink()).startswith(str(folder))
    return found


def test_down_ends_every_service_of_a_lab_with_no_hosts(tmp_path):
    with running_lab(tmp_path / "lab", EXAMPLES / "openstack.yaml", "--api-only") as lab:
        state = Paths.of(lab.home).state
        assert len(processes_in(state)) >= 7
    assert processes_in(state) == []
