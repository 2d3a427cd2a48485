"""The files that have the system start the daemon."""

import os
import plistlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from memsync.daemon import control, service
from memsync.errors import MemsyncError
from tests.daemon.running import opened
from tests.kit import git

ODD = "a \"b\" 'c' 100%h $HOME \\n é <&> ;"


@pytest.fixture(autouse=True)
def own_config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user" / "config"))


def read_back(line):
    """The words of a unit's line, with systemd's escapes undone."""
    words = re.findall(r'"([^"]*)"', line)
    assert all(re.fullmatch(r"([^%\\]|%%|\\x[0-9a-f]{2})*", word) for word in words)
    plain = (word.replace("%%", "%").encode().decode("unicode_escape") for word in words)
    return [os.fsdecode(word.encode("latin-1")) for word in plain]


def test_install_and_uninstall_mean_the_same_file_from_every_worktree(ana):
    git(ana.repo, "commit", "--allow-empty", "-m", "first")
    git(ana.repo, "worktree", "add", "-q", "../tree")
    path = Path(ana.json("daemon", "install", cwd="../tree")["path"])
    assert str(ana.repo) in path.read_text() and "/tree" not in path.read_text()
    assert ana.error("daemon", "install", "--listen", "nonsense")["code"] == "bad_address"
    assert [ana.json("daemon", "uninstall")["removed"] for _ in range(2)] == [True, False]
    assert list(path.parent.iterdir()) == []


def test_a_folder_that_cannot_be_written_is_named(ana, tmp_path):
    (tmp_path / "user").touch()
    assert str(tmp_path / "user") in ana.error("daemon", "install")["message"]


def test_a_unit_keeps_odd_characters_in_paths(person):
    odd = person(f"{ODD}\n").init()
    made = service.describe(opened(odd), "[::1]:8766", "linux")
    lines = made.content.decode().splitlines()
    (start,) = (read_back(line) for line in lines if line.startswith("ExecStart="))
    expected = control.command_line(odd.repo, "[::1]:8766")
    assert start == [word.replace("$", "$$") for word in expected]
    assert [f"MEMSYNC_HOME={odd.home}"] in [read_back(line) for line in lines]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_finds_no_fault_in_the_unit(person):
    made = service.describe(opened(person(ODD).init()), "127.0.0.1:8766", "linux")
    service.install(made)
    done = subprocess.run(["systemd-analyze", "verify", made.path], capture_output=True, text=True)
    assert done.returncode == 0 and made.path.name not in done.stderr, done.stderr


def test_a_launchd_agent_reads_back_as_it_was_meant(person):
    odd = person(ODD).init()
    made = service.describe(opened(odd), None, "darwin")
    agent = plistlib.loads(made.content)
    assert agent["ProgramArguments"] == control.command_line(odd.repo, None)
    assert agent["EnvironmentVariables"]["MEMSYNC_HOME"] == str(odd.home)
    assert made.path.name == f"{agent['Label']}.plist" and agent["RunAtLoad"]


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_a_service_that_cannot_be_written_says_what_to_do_instead(ana, platform):
    ana.repo = ana.repo.rename(ana.repo.with_name("bell\a"))
    with pytest.raises(MemsyncError) as caught:
        service.describe(opened(ana), None, platform)
    assert "memsync daemon start" in caught.value.hint
