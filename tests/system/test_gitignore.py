"""What git says is ignored."""

import pytest

from memsync.system import gitignore
from tests.kit import git


@pytest.mark.parametrize("refused", ["link/a.py", "link/", "../outside"])
def test_a_path_that_git_refuses_does_not_hide_what_else_is_ignored(tmp_path, refused):
    git(tmp_path, "init", "-q")
    (tmp_path / ".gitignore").write_text("*.log\n")
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to("folder")
    assert gitignore.ignored(str(tmp_path), [refused, "run.log", "main.py"]) == {"run.log"}


def test_a_path_in_a_submodule_does_not_make_tracked_files_ignored(tmp_path):
    git(tmp_path, "init", "-q")
    (tmp_path / ".gitignore").write_text("*.log\n")
    (tmp_path / "kept.log").touch()
    git(tmp_path, "add", "--force", "kept.log")
    git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    asked = ["module/a.log", "kept.log", "run.log"]
    assert gitignore.ignored(str(tmp_path), asked) == {"module/a.log", "run.log"}
