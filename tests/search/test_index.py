import os
import signal
import subprocess
import sys
import time

import pytest

from memsync.errors import MemsyncError
from memsync.search import Document, IndexChanges, TextIndex, search
from memsync.search import snapshot as snapshot_module
from memsync.system.files import locked

# A source whose cursor is how many documents it has. Run as a program, it follows that source.
SOURCE = """
import sys
from pathlib import Path
from memsync.search import Document, IndexChanges, TextIndex, search

def advance(index, size, asked=None):
    def changes(since):
        if asked is not None:
            asked.append(since)
        start = int(since or 0)
        numbers = range(start, size)
        documents = (Document(f"{n:05}", "", f"walrus {n}", "", ()) for n in numbers)
        return IndexChanges(str(max(start, size)), False, documents, ())
    index.catch_up(str(size), changes)

if __name__ == "__main__":
    index = TextIndex(Path(sys.argv[1]))
    for size in range(50, int(sys.argv[2]) + 1, 50):
        advance(index, size)
        assert len(search([index], "walrus", limit=10**6)) >= size
        print(size, flush=True)
"""
_source = {"__name__": "source"}
exec(SOURCE, _source)
advance = _source["advance"]


def follower(folder, size):
    command = [sys.executable, "-c", SOURCE, str(folder), str(size)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def count(index):
    return len(search([index], "walrus", limit=10**6))


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)


def test_nothing_is_created_until_needed_and_then_privately(tmp_path):
    index = TextIndex(tmp_path / "text")
    index.clear()
    assert count(index) == 0
    assert not list(tmp_path.iterdir())
    advance(index, 200)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*") if path.is_dir()} == {0o700}


def test_an_index_at_the_cursor_neither_waits_nor_asks(tmp_path):
    advance(TextIndex(tmp_path), 200)
    asked = []
    with locked(tmp_path / "lock"):
        advance(TextIndex(tmp_path), 200, asked)
    assert asked == []


def test_one_change_leaves_the_segments_alone(tmp_path):
    asked = []
    advance(TextIndex(tmp_path), 200, asked)
    before = files(tmp_path)
    advance(TextIndex(tmp_path), 201, asked)
    assert (asked, files(tmp_path), count(TextIndex(tmp_path))) == ([None, "200"], before, 201)


def test_a_long_lived_index_sees_what_another_wrote(tmp_path):
    reader = TextIndex(tmp_path)
    for size in (1, 200, 201, 500):
        advance(TextIndex(tmp_path), size)
        assert count(reader) == size


def test_a_reset_drops_everything_from_the_disk(tmp_path):
    index = TextIndex(tmp_path)
    advance(index, 200)
    advance(index, 201)
    index.catch_up(
        "new", lambda _: IndexChanges("new", True, [Document("a", "", "seal", "", ())], ())
    )
    assert count(index) == 0
    assert not any(b"walrus" in path.read_bytes() for path in files(tmp_path))


def test_clear_leaves_no_bytes_and_others_rebuild(tmp_path):
    one, other, asked = TextIndex(tmp_path), TextIndex(tmp_path), []
    advance(other, 200)
    one.clear()
    assert (files(tmp_path), count(one)) == ([], 0)
    assert count(other) == 200  # an answer that is under way is not emptied
    advance(other, 200, asked)
    assert (asked, count(one)) == ([None], 200)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:-3]),
        lambda path: path.write_bytes(path.read_bytes()[::-1]),
    ],
)
def test_damage_to_any_file_is_rebuilt_silently(tmp_path, capfd, damage):
    advance(TextIndex(tmp_path), 130)
    for kind in {path.suffix for path in files(tmp_path)}:
        damage(next(path for path in files(tmp_path) if path.suffix == kind))
        index, asked = TextIndex(tmp_path), []
        advance(index, 130, asked)
        assert (asked, count(index)) == ([None], 130)
    assert capfd.readouterr() == ("", "")


def test_an_index_of_another_version_is_rebuilt(tmp_path, monkeypatch):
    asked = []
    advance(TextIndex(tmp_path), 3)
    monkeypatch.setattr(snapshot_module, "FORMAT", b"memsync text 0\n")
    advance(TextIndex(tmp_path), 3, asked)
    assert asked == [None]


def test_a_source_that_fails_midway_leaves_the_index_as_it_was(tmp_path):
    def documents():
        yield from (Document(f"x{n}", "", "walrus", "", ()) for n in range(300))
        raise KeyError("lost")

    advance(TextIndex(tmp_path), 200)
    before = files(tmp_path)
    with pytest.raises(KeyError):
        TextIndex(tmp_path).catch_up("x", lambda _: IndexChanges("x", False, documents(), ()))
    assert (files(tmp_path), count(TextIndex(tmp_path))) == (before, 200)


@pytest.mark.parametrize(("size", "room"), [(201, 100), (400, 100), (3000, 4000), (30_000, 4000)])
def test_a_full_disk_is_named_and_loses_nothing(tmp_path, size, room):
    resource = pytest.importorskip("resource")
    index = TextIndex(tmp_path)
    advance(index, 200)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(MemsyncError) as caught:
            advance(index, size)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.code, count(TextIndex(tmp_path))) == ("disk_full", 200)


def test_many_processes_catch_up_and_search_at_once(tmp_path):
    processes = [follower(tmp_path, 1500) for _ in range(4)]
    assert [(p.communicate()[1], p.returncode) for p in processes] == [("", 0)] * 4
    assert count(TextIndex(tmp_path)) == 1500


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("delay", [0, 0.002, 0.005, 0.01, 0.03])
def test_a_killed_writer_costs_no_rebuild(tmp_path, delay):
    with follower(tmp_path, 10**6) as process:
        for _ in range(5):
            process.stdout.readline()
        time.sleep(delay)
        process.send_signal(signal.SIGKILL)
    index, asked = TextIndex(tmp_path), []
    advance(index, 3000, asked)
    assert None not in asked
    assert (count(index), len(os.listdir(tmp_path))) == (3000, 3)
