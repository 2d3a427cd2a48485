import re
from pathlib import Path

import pytest

import memsync
from memsync.system import git as runner
from tests.kit import git


@pytest.fixture
def repo(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main", repo := tmp_path / "repo")
    for text in ("old", "new"):
        (repo / "a file").write_text(text)
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", text)
    return repo


def test_a_failure_gives_none_and_no_match_gives_nothing(repo):
    assert runner.run(repo, "rev-parse", "--verify", "nothing") is None
    assert runner.run(repo, "config", "no.such") == ""
    assert runner.run_text(repo, "branch", "--show-current") == "main"


def test_a_git_hooks_variables_do_not_lead_to_another_repository(repo, tmp_path, monkeypatch):
    git(tmp_path, "init", "-q", "other")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other/.git"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "other/.git/objects"))
    assert runner.run_text(repo, "log", "-1", "--format=%s") == "new"


def test_a_checkouts_file_monitor_is_not_run(repo, tmp_path):
    git(repo, "config", "core.fsmonitor", f"touch {tmp_path / 'ran'} #")
    assert runner.run(repo, "status", "--porcelain") == ""
    assert not (tmp_path / "ran").exists()


def test_objects_are_read_after_one_that_is_missing_or_too_large(repo):
    with runner.read_objects(repo) as objects:
        assert objects.read("HEAD:no such 3", 10) is None
        assert objects.read("HEAD:two\nlines", 10) is None
        assert objects.read("HEAD:a file", 2) is None
        assert objects.read("HEAD^:a file", 3) == b"old"


def test_a_partial_clone_gives_the_objects_that_it_has_and_fetches_none(repo, tmp_path):
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", repo.as_uri(), "clone")
    with runner.read_objects(tmp_path / "clone") as objects:
        assert objects.read("HEAD^:a file", 10) is None
        assert objects.read("HEAD:a file", 10) == b"new"


def test_no_other_module_starts_git():
    sources = Path(memsync.__file__).parent.rglob("*.py")
    command = re.compile(r'[\[(]\s*"git",\s*["*]')
    assert [file.name for file in sources if command.search(file.read_text("utf-8"))] == []
