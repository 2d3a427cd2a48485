import pytest

from tests.project.clones import Host


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)
