import pytest

from tests.sync.transports.carriers import bare


@pytest.fixture
def host(tmp_path, ana):
    """A bare repository that Ana syncs through."""
    made = bare(tmp_path / "host.git")
    ana.brain.add_remote("git", f"git+{made}")
    return made


@pytest.fixture
def ben(ana, host, person):
    return person("ben").join(ana.brain.invite().invite)
