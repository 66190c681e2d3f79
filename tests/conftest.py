import pytest
from support import Project

collect_ignore = ["data"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Makes projects that several tests of a module read, so that one run serves them all."""
    return lambda: Project(tmp_path_factory.mktemp("shared") / "project")
