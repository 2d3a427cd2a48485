import pytest

from tests.manual.scene import Scene, stage


@pytest.fixture(scope="session")
def staged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staged")
    return folder, stage(folder)


@pytest.fixture
def scene(staged, tmp_path):
    """A copy of the team that the manual's examples are about."""
    copy = Scene.copied(*staged, tmp_path / "scene")
    yield copy
    copy.end()


@pytest.fixture
def other_scene(staged, tmp_path):
    copy = Scene.copied(*staged, tmp_path / "other")
    yield copy
    copy.end()
