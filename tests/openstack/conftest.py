import pytest
from support.lab import running_lab
from support.project import EXAMPLE, Project


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """OpenStack's APIs with no hosts. Each test file builds clusters of its own names in it."""
    with running_lab(tmp_path_factory.mktemp("openstack") / "lab", EXAMPLE, "--api-only") as lab:
        yield Project(lab)
