import pytest

from support.lab import running_lab
from support.openstack_project import EXAMPLE, Project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """OpenStack's APIs with no hosts."""
    with running_lab(tmp_path_factory.mktemp("openstack") / "lab", EXAMPLE, "--api-only") as lab:
        yield Project(lab)
