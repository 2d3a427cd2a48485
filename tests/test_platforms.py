"""What we do for macOS and Windows, run on this system with their refusals imitated."""

import asyncio
import importlib
import io
import json
import os
import stat
import subprocess
import sys
import unicodedata
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import watchfiles

from memsync.cli import output
from memsync.daemon import watcher
from memsync.errors import MemsyncError
from memsync.handoffs import run, transcript_folders
from memsync.hooks import guard
from memsync.log.store import Store
from memsync.project import checkout, clone
from memsync.system import background, files
from memsync.system import git as git_runner
from tests.kit import git, until, write


@pytest.fixture
def pretend(monkeypatch):
    """Only the modules named believe it."""

    def on(platform, *modules):
        for module in modules:
            monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform))

    return on


def test_a_file_is_replaced_once_windows_lets_go_of_it(tmp_path, pretend, monkeypatch):
    replace, refusals = os.replace, [PermissionError(), PermissionError()]

    def grudging(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    pretend("win32", files)
    monkeypatch.setattr(os, "replace", grudging)
    with files.replacing(tmp_path / "state") as stream:
        stream.write(b"new")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"state": b"new"}


def test_a_folder_goes_with_its_read_only_files(tmp_path, pretend, monkeypatch):
    unlink = os.unlink

    def strict(path, *, dir_fd=None):
        if not os.stat(path, dir_fd=dir_fd).st_mode & stat.S_IWUSR:
            raise PermissionError
        unlink(path, dir_fd=dir_fd)

    write(tmp_path, {"mirror/objects/ab/cd": "erased"})
    (tmp_path / "mirror/objects/ab/cd").chmod(0o444)
    pretend("win32", files)
    monkeypatch.setattr(os, "unlink", strict)
    files.remove_folder(tmp_path / "mirror")
    assert not (tmp_path / "mirror").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_compacting_removes_the_old_file_where_an_open_one_cannot_go(tmp_path, monkeypatch):
    unlink = Path.unlink

    def strict(path, missing_ok=False):
        for handle in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                if handle.readlink() == path:
                    raise PermissionError
        unlink(path, missing_ok)

    store = Store(tmp_path / "store", create=True)
    monkeypatch.setattr(Path, "unlink", strict)
    store.compact()
    assert sorted(file.name for file in store.folder.glob("log-*")) == [
        "log-2.mdb",
        "log-2.mdb-lock",
    ]


def test_too_many_readers_do_not_make_a_store_damaged(tmp_path):
    store = Store(tmp_path / "store", create=True)
    with pytest.raises(MemsyncError) as raised, ExitStack() as readers:
        for _ in range(1000):
            readers.enter_context(store.read())
    assert raised.value.code == "in_use"
    assert store.size()


def test_windows_never_runs_a_git_from_the_working_directory(tmp_path, pretend, monkeypatch):
    write(tmp_path, {"checkout/git.exe": "", "tools/git.exe": ""})
    monkeypatch.chdir(tmp_path / "checkout")
    pretend("win32", git_runner)
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", str(tmp_path / "tools")]))
    assert git_runner.program_path() == str(tmp_path / "tools/git.exe")
    monkeypatch.setenv("PATH", ".")
    assert git_runner.run(".", "status") is None


def test_without_file_modes_only_an_untracked_store_outlives_git_init(tmp_path, pretend):
    plain = Store(tmp_path / ".memsync", create=True).folder
    plain.chmod(0o777)
    git(tmp_path, "init")
    pretend("win32", clone)
    assert clone.find_clone(tmp_path).folder == plain
    git(tmp_path, "add", "-f", ".memsync/FORMAT")
    assert clone.find_clone(tmp_path).folder == tmp_path / ".git/memsync"


def test_a_path_typed_in_another_case_is_stored_as_the_disk_has_it(tmp_path, pretend, monkeypatch):
    def folded(path):
        return unicodedata.normalize("NFC", str(path)).lower()

    git(tmp_path, "init")
    write(tmp_path, {"Packages/Cafe\u0301/a.py": ""})
    there = set(map(folded, tmp_path.rglob("*")))
    found = checkout.locate(tmp_path)
    pretend("darwin", checkout)
    monkeypatch.setattr(os.path, "lexists", lambda path: folded(path) in there)
    assert found.relative("packages/CAF\u00c9/New.py") == "Packages/Caf\u00e9/New.py"
    with pytest.raises(MemsyncError):
        found.relative(".GIT/config")


def test_a_layer_never_names_a_drive(tmp_path, pretend):
    write(tmp_path, {"C:/Users/a.py": ""})
    found = checkout.locate(tmp_path)
    assert found.has_folder("C:/Users")
    pretend("win32", checkout)
    assert not found.has_folder("C:/Users")


def test_a_pipe_on_windows_gets_utf8(pretend):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    pretend("win32", output)
    output.Screen(stream).line("注文 → café")
    assert stream.buffer.getvalue().decode() == "注文 → café\n"


def test_a_batch_file_gets_no_word_that_its_shell_would_act_on(tmp_path, pretend):
    write(tmp_path, {"tool.cmd": "#!/bin/sh\nexit $#\n"})
    (tool := tmp_path / "tool.cmd").chmod(0o700)
    pretend("win32", run)
    assert run.run_command([str(tool), "two words", "-p"]) == 2
    with pytest.raises(MemsyncError, match="batch file"):
        run.run_command([str(tool), "this & that"])


def test_work_is_detached_by_a_python_that_cannot_spawn_a_session(tmp_path, monkeypatch):
    def unable(*_, **__):
        raise NotImplementedError("posix_spawn: setsid unavailable on this platform")

    write(tmp_path, {"in.json": "[1]"})
    monkeypatch.setattr(os, "posix_spawn", unable)
    background.detach(["json.tool", "in.json", "out.json"], tmp_path)
    until((tmp_path / "out.json").exists)


def test_a_hook_answers_without_a_fork(ana):
    ana.brain.add("Refunds go through the ledger.", kind="rule")
    program = (
        "import os; del os.fork; from memsync.hooks import dispatch, guard; guard._FORKS = False; "
        "dispatch.ANSWER_TIMEOUTS['session-start'] = 60; from memsync.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "hook", "session-start"],
        input=json.dumps({"cwd": str(ana.repo), "prompt": "long " * 100_000}).encode(),
        env=ana.env,
        capture_output=True,
        check=True,
    )
    assert b"Refunds go through the ledger." in done.stdout and not done.stderr


def test_a_spawned_child_may_crash_or_be_late_and_a_late_one_carries_on(tmp_path, monkeypatch):
    works = """
import os, time
def crash(deliver):
    os._exit(1)
def late(deliver):
    while not os.path.exists("go"):
        time.sleep(0.01)
    open("done", "w").close()
"""
    write(tmp_path, {"hook_works.py": works})
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(guard, "_FORKS", False)
    hook_works = importlib.import_module("hook_works")

    assert "crashed" in guard.guarded(hook_works.crash, 60)[1]
    _, failure = guard.guarded(hook_works.late, 0.01)
    (tmp_path / "go").touch()
    assert "no answer" in failure
    until((tmp_path / "done").exists)


def test_where_trees_are_watched_only_their_tops_are_named(tmp_path, monkeypatch):
    write(tmp_path, {"a/b/c/x.py": "", "a-2/y.py": ""})
    folders = [str(tmp_path / name) for name in ("a", "a/b", "a/b/c", "a-2")]
    watch, named = watchfiles.watch, []
    monkeypatch.setattr(watchfiles, "watch", lambda *p, **k: named.extend(p) or watch(*p, **k))
    monkeypatch.setattr(watcher, "_BY_TREE", True)

    async def first_events():
        heard = asyncio.Queue()
        watching = watcher.Watcher(folders, heard.put_nowait, lambda: None)
        try:
            assert await watching.wait_until_watching() is None
            write(tmp_path, {"a/b/c/x.py": "saved"})
            return await asyncio.wait_for(heard.get(), 60)
        finally:
            await watching.end()

    assert asyncio.run(first_events()) == [(str(tmp_path / "a/b/c/x.py"), False)]
    assert set(named) == {tmp_path / "a", tmp_path / "a-2"}


def test_transcripts_are_found_where_editors_keep_them_today(tmp_path, monkeypatch):
    folder = Path("/" + "deep/" * 50)
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    ours = [".gemini/tmp/deep/chats/session-1.jsonl", f"projects/{'-deep' * 40}-1x9k/s.jsonl"]
    write(tmp_path, dict.fromkeys([*ours, ".gemini/tmp/deep-1/chats/session-2.jsonl"], "{}"))
    write(
        tmp_path / ".gemini/tmp", {"deep/.project_root": str(folder), "deep-1/.project_root": "/"}
    )
    found = {path for path in transcript_folders.candidate_files({folder}) if path.exists()}
    assert found == {tmp_path / name for name in ours}
