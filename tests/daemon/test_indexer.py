"""The daemon indexes and embeds before any reader asks."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
import watchfiles

from memsync.code.view import CodeView
from memsync.daemon.indexer import Indexer
from memsync.instructions import watch_token
from memsync.log.store import Store
from memsync.project.checkout import locate
from memsync.search.vector_file import VectorFile
from tests.daemon.running import is_alive, is_warm, opened, status
from tests.kit import git, until, write


@pytest.fixture
def ana(ana):
    write(ana.repo, {"src/a.py": "def first(): ...\n", ".gitignore": "target/\n*.gen.py\n"})
    write(ana.repo, {"target/deep/b.py": "", "node_modules/c/c.js": ""})
    git(ana.repo, "add", "src", ".gitignore")
    git(ana.repo, "commit", "-m", "first")
    return ana


def indexed(root):
    """The symbols in the index as it stands. A reader would refresh it, and prove nothing."""
    folder = locate(root).cache / "code"
    if not (folder / "FORMAT").exists():  # it is written last
        return set()
    with Store(folder).read() as txn:
        view = CodeView(str(root), txn)
        return {symbol.name for path in view.paths for symbol in view.facts(path).symbols}


def children(process):
    rows = subprocess.check_output(["ps", "-A", "-o", "ppid=,pid=,nice="], text=True).splitlines()
    numbers = (row.split() for row in rows)
    return {int(pid): int(nice) for parent, pid, nice in numbers if int(parent) == process.pid}


def test_saves_new_folders_branches_and_worktrees_are_indexed_with_no_reader(ana, daemon):
    def comes_to_hold(*names, root=ana.repo):
        until(lambda: indexed(root) == set(names) and is_warm(ana))

    daemon(ana)
    comes_to_hold("first")
    git(ana.repo, "switch", "-c", "topic/one")
    until(lambda: is_warm(ana))
    write(ana.repo, {"src/a.py": "def saved(): ...\n"})
    comes_to_hold("saved")
    write(ana.repo, {"src/a.py.tmp": "def renamed(): ...\n"})
    (ana.repo / "src/a.py.tmp").replace(ana.repo / "src/a.py")
    comes_to_hold("renamed")
    (ana.repo / "new/er").mkdir(parents=True)
    until(lambda: status(ana).watched[0].folders == 4 and is_warm(ana))
    write(ana.repo, {"new/er/b.py": "def new(): ...\n"})
    comes_to_hold("renamed", "new")
    shutil.rmtree(ana.repo / "new")
    write(ana.repo, {"new/er/b.py": "def again(): ...\n"})
    comes_to_hold("renamed", "again")
    write(ana.repo, {"new/er/b.py": "def still(): ...\n"})
    comes_to_hold("renamed", "still")

    git(ana.repo, "add", "src", "new")
    until(lambda: is_warm(ana))
    (history,) = locate(ana.repo).cache.glob("history*")
    before = history.read_bytes()
    git(ana.repo, "commit", "-m", "second")
    until(lambda: history.read_bytes() != before)
    git(ana.repo, "switch", "main")
    comes_to_hold("first")

    tree = ana.repo.parent / "tree"
    git(ana.repo, "worktree", "add", tree, "topic/one")
    comes_to_hold("renamed", "still", root=tree)
    write(tree, {"src/a.py": "def there(): ...\n"})
    comes_to_hold("there", "still", root=tree)
    assert ana.json("index", cwd=tree)["parsed"] == ana.json("index")["parsed"] == 0
    said = ana.run("daemon", "status").stdout
    assert f"watching {tree} (4 folders" in said and "switched off" in said
    git(ana.repo, "worktree", "remove", "--force", tree)
    until(lambda: len(status(ana).watched) == 1 and is_warm(ana))
    assert "WARNING" not in (ana.store / "daemon.log").read_text()


def test_what_is_ignored_causes_no_work_and_a_kill_leaves_no_child(ana, daemon):
    process = daemon(ana)
    until(lambda: is_warm(ana))
    assert status(ana).watched[0].folders == 2
    state = ana.store / "daemon.json"
    before = state.stat().st_mtime_ns
    write(ana.repo, {"src/x.gen.py": "1"})  # it has to ask git about this one, once
    until(lambda: state.stat().st_mtime_ns != before and is_warm(ana))
    before = state.stat().st_mtime_ns
    noise = ("target/deep/b.py", "node_modules/c/c.js", "src/.a.py.swp", "src/.#a.py", "out.log")
    write(ana.repo, dict.fromkeys((*noise, "src/x.gen.py"), "def noise(): ...\n"))
    git(ana.repo, "status")
    ana.run("index")
    time.sleep(0.5)
    assert state.stat().st_mtime_ns == before
    ((child, niceness),) = children(process).items()
    assert niceness > os.nice(0) or niceness == 19
    process.kill()
    assert until(lambda: not is_alive(child))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a name that is not UTF-8")
def test_a_name_that_breaks_the_watch_costs_only_its_folder(ana, daemon):
    daemon(ana)
    until(lambda: is_warm(ana))
    write(ana.repo, {os.fsdecode(b"odd/caf\xe9.py"): "", "odd/below/b.py": "def below(): ...\n"})
    until(lambda: "below" in indexed(ana.repo) and is_warm(ana))
    assert status(ana).watched[0].folders == 3


def test_where_watching_is_impossible_it_says_so_once_and_still_indexes(ana, monkeypatch, caplog):
    def refuse(*folders, **how):
        raise OSError("OS file watch limit reached")

    async def keep():
        rounds = asyncio.Queue()
        indexer = Indexer(opened(ana), lambda: None, rounds.put_nowait)
        task = asyncio.create_task(indexer.run())
        for _ in range(2):
            await rounds.get()
        task.cancel()
        await asyncio.wait([task])
        return indexer.report

    monkeypatch.setattr(watchfiles, "watch", refuse)
    monkeypatch.setattr("memsync.daemon.indexer.CHILD_IDLE_TIMEOUT", 0)
    monkeypatch.setattr("memsync.daemon.indexer.WATCH_RETRY", 0)
    assert "limit" in asyncio.run(keep())["watch_error"]
    assert caplog.text.count("cannot watch") == 1 and indexed(ana.repo) == {"first"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's queue of events")
def test_a_folder_that_comes_while_the_system_drops_events_is_indexed(ana, daemon):
    with open("/proc/sys/fs/inotify/max_queued_events") as setting:
        most = int(setting.read())
    process = daemon(ana)
    until(lambda: is_warm(ana))
    process.send_signal(signal.SIGSTOP)
    for number in range(most // 2):  # each is created, opened and closed
        (ana.repo / f"src/{number}.log").touch()
    write(ana.repo, {"late/b.py": "def late(): ...\n"})
    process.send_signal(signal.SIGCONT)
    until(lambda: "late" in indexed(ana.repo) and status(ana).watched[0].folders == 3)


def test_a_new_entry_and_a_new_function_are_embedded(person, daemon, model):
    def vectors():
        counts = {}
        for file in (*ana.store.rglob("vectors.db"), *ana.repo.rglob("vectors.db")):
            with VectorFile(file.parent).open() as db:
                counts[file.parent.name] = db.execute("SELECT count(*) FROM ready").fetchone()[0]
        return counts

    ana = person("ana").init()
    process = daemon(ana)
    until(lambda: "code-vectors" in vectors() and len(children(process)) == 1)
    assert not any(vectors().values()) and status(ana).model_state == "ready"
    process.send_signal(signal.SIGSTOP)  # so that one round sees both
    ana.brain.add("Deploys go out on Tuesdays")
    write(ana.repo, {"a.py": "def refund_order(): ...\n"})
    process.send_signal(signal.SIGCONT)
    until(lambda: sum(vectors().values()) == 3)
    assert vectors()["code-vectors"] == 2 and ana.json("index", "--embed")["embedded"] == 0


@pytest.mark.parametrize("hangs", [True, False])
def test_a_download_that_hangs_or_fails_holds_nothing_up(ana, daemon, tmp_path, hangs):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.settimeout(60)
        env = {
            "MEMSYNC_MODEL": "",
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "HOME": str(tmp_path),
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
            "no_proxy": "127.0.0.1",
        }
        process = daemon(ana, env=env)
        with hub.accept()[0] as caller:
            if not hangs:
                caller.sendall(b"HTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n")
                assert "503" in until(lambda: status(ana).model_error)
            write(ana.repo, {"src/a.py": "def meanwhile(): ...\n"})
            until(lambda: indexed(ana.repo) == {"meanwhile"})
            running = children(process)
            ana.run("daemon", "stop")
    assert len(running) == 1 + hangs and not any(map(is_alive, running))
    assert (ana.store / "daemon.log").read_text().count("cannot download") == (not hangs)


@pytest.mark.skipif(sys.platform == "win32", reason="no daemon vouches there")
def test_its_word_to_readers_changes_when_a_file_comes_and_ends_when_it_is_killed(ana, daemon):
    def word():
        return watch_token.read_watch_token(ana.store, str(locate(ana.repo).root))

    process = daemon(ana)
    for path in ("src/AGENTS.md", "src/new/x.py", "src/new/AGENTS.md"):
        until(lambda: word() and is_warm(ana))
        before = word()
        write(ana.repo, {path: "\n"})
        until(lambda before=before: word() not in (before, b""))
    process.kill()
    until(lambda: not word())
