import gc
import os
import random
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from memsync.errors import MemsyncError
from memsync.log.store import Store
from tests.kit import BIN
from tests.log.forging import replica, texts

# Each prints a write once it is acknowledged, and goes on until it is killed.
ADDER = """
import itertools, memsync, sys
brain = memsync.open(sys.argv[1])
for n in itertools.count():
    print(brain.add(f"note {sys.argv[2]} {n}").entry.id, flush=True)
"""
COMPACTOR = """
import memsync, sys
store = memsync.open(sys.argv[1])._project.store
while True:
    store.compact()
    print("compacted", flush=True)
"""


@contextmanager
def running(ana, scripts):
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", script, ana.repo, os.urandom(4).hex()],
            env=ana.env,
            stdout=subprocess.PIPE,
            text=True,
        )
        for script in scripts
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()
            process.stdout.close()


def killed_after(processes, lines):
    """All that they printed. Each must still be running when it is killed."""
    said = [process.stdout.readline() for process in processes for _ in range(lines)]
    assert all(said) and all(process.poll() is None for process in processes)
    for process in processes:
        process.kill()
    said += [line for process in processes for line in process.stdout]
    return {line.strip() for line in said if line.endswith("\n")}


def test_the_store_and_the_keys_are_private_whatever_the_umask(person):
    before = os.umask(0)
    try:
        ana = person("ana").init()
        ana.brain.add_remote("origin", "ws://127.0.0.1:1")
        Store(ana.store).compact()
    finally:
        os.umask(before)
    for folder in (ana.store, ana.home):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert {stat.S_IMODE(p.stat().st_mode) for p in folder.iterdir() if p.is_file()} == {0o600}


def test_writers_killed_at_any_point_lose_nothing_acknowledged(ana):
    acknowledged = set()
    for lines in (1, 12):
        with running(ana, [ADDER] * 4) as processes:
            acknowledged |= killed_after(processes, lines)
    assert len(acknowledged) >= 52 and acknowledged <= {entry.id for entry in ana.brain.list()}
    assert all(check.status != "failed" for check in ana.brain.doctor())


def test_compacting_under_live_writers_loses_nothing_even_when_killed(ana):
    with running(ana, [ADDER, ADDER, COMPACTOR, COMPACTOR]) as processes:
        acknowledged = killed_after(processes, 10) - {"compacted"}
    acknowledged.add(ana.brain.add("from a process that slept through it").entry.id)
    Store(ana.store).compact()
    assert acknowledged <= {entry["id"] for entry in ana.json("list")}
    assert len([name for name in os.listdir(ana.store) if name.endswith((".mdb", ".tmp"))]) == 1


def test_compacting_clears_deleted_bytes_from_the_disk(tmp_path):
    store = Store(tmp_path / "store", create=True)
    with store.write() as txn:
        txn.table(b"x").put(b"gone", b"forget me " * 1000)
        txn.table(b"x").put(b"kept", b"yes")
    with store.write() as txn:
        txn.table(b"x").delete(b"gone")
    store.compact()
    assert not any(b"forget me" in file.read_bytes() for file in store.folder.glob("*.mdb"))
    with store.read() as txn:
        assert list(txn.table(b"x").items()) == [(b"kept", b"yes")]


def noise(size):
    return random.Random(0).randbytes(size)


DAMAGE = {
    "newer": ("FORMAT", lambda _: b"memsync store 2 and more\n"),
    "garbled marker": ("FORMAT", lambda _: b"\xff\0"),
    "empty": ("log-1.mdb", lambda _: b""),
    "cut in its heading": ("log-1.mdb", lambda data: data[:100]),
    "cut in its pages": ("log-1.mdb", lambda data: data[: 3 * 4096]),
    "garbled heading": ("log-1.mdb", lambda data: noise(len(data))),
    "garbled pages": ("log-1.mdb", lambda data: data[:8192] + noise(len(data) - 8192)),
    "missing": ("log-1.mdb", None),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_store_that_cannot_be_opened_says_so_and_is_never_replaced(copy_of, ana, damage):
    ana.brain.add("precious " * 2000)
    copy, (name, spoil) = copy_of(ana), DAMAGE[damage]
    del copy.brain
    file = copy.store / name
    file.write_bytes(spoil(file.read_bytes())) if spoil else file.unlink()

    def contents():
        return {f.name: f.read_bytes() for f in (*copy.store.glob("*.mdb"), copy.store / "FORMAT")}

    before = contents()
    for words in (["init"], ["add", "more"]):
        expected = "newer_version" if damage == "newer" else "damaged_store"
        assert copy.error(*words)["code"] == expected
    assert contents() == before


def test_a_garbled_view_is_a_clear_error_that_reindex_repairs(ana):
    entry = ana.brain.add("precious").entry
    with ana.project.writing() as views:
        views.team.rows.put(entry.id.encode(), b"\xc1")
    with pytest.raises(MemsyncError) as caught:
        ana.brain.list()
    assert caught.value.code == "damaged_store" and "doctor --repair" in caught.value.hint
    ana.brain.reindex()
    assert texts(ana) == ["precious"]


@pytest.mark.parametrize("replaced", [False, True])
def test_no_write_is_acknowledged_into_a_store_that_was_moved_aside(ana, replaced):
    aside = ana.store.rename(ana.repo / "aside")
    if replaced:
        shutil.copytree(aside, ana.store)
    with pytest.raises(MemsyncError, match="while it was open"):
        ana.brain.add("would be lost")


def test_a_checkout_that_was_renamed_can_be_opened_again(ana):
    ana.repo = ana.repo.rename(ana.repo.with_name("renamed"))
    assert ana.open().add("after the move").action == "added"


def test_a_store_can_be_reopened_while_a_finished_transaction_is_still_held(tmp_path):
    with Store(tmp_path, create=True).write() as kept:
        kept.table(b"x").put(b"key", b"value")
    with Store(tmp_path).read() as txn:
        assert txn.table(b"x").get(b"key") == b"value"


def test_threads_open_and_drop_one_store_freely(tmp_path):
    def count(_):
        with Store(tmp_path, create=True).read() as txn:
            return len(list(txn.table(b"x").items()))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(count, range(400))) == {0}


@pytest.mark.filterwarnings("error")
def test_a_reader_abandoned_in_a_cycle_is_collected_quietly(person):
    ana = person("ana").init()
    del ana.brain
    cycle = [replica(ana).batches()]
    cycle += [cycle, next(cycle[0])]
    del cycle
    gc.collect()
    assert ana.open().list() == []


def on_a_full_disk(person, room, *words):
    limit = f"import os, resource as r, sys; r.setrlimit(r.RLIMIT_FSIZE, ({room}, {room}))"
    command = [sys.executable, "-c", f"{limit}; os.execv(sys.argv[1], sys.argv[1:])"]
    return subprocess.run(
        [*command, BIN / "memsync", *words],
        cwd=person.repo,
        env=person.env | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )


def test_a_full_disk_is_a_clear_error_and_reading_still_works(ana):
    ana.brain.add("precious")
    size = (ana.store / "log-1.mdb").stat().st_size
    for room, words in ((size, ["add", "word " * 20_000]), (100, ["bundle", "team.bundle"])):
        done = on_a_full_disk(ana, room, *words)
        assert done.returncode == 1 and "the disk is full" in done.stderr
    assert os.listdir(ana.repo) == [".git"]
    assert "precious" in on_a_full_disk(ana, 0, "list").stdout
    ana.brain.add("with room again")
    assert texts(ana) == ["precious", "with room again"]


def test_an_init_that_met_a_full_disk_can_be_repeated(person):
    ana = person("ana")
    for room in (0, 4096, 10_000):
        assert "the disk is full" in on_a_full_disk(ana, room, "init").stderr
    assert ana.init().brain.status().role == "admin"


def test_the_lock_file_has_no_holes_for_a_full_disk_to_fault_on(ana):
    status = (ana.store / "log-1.mdb-lock").stat()
    assert status.st_blocks * 512 >= status.st_size


def test_records_that_the_views_have_not_seen_can_be_read_on_a_full_disk(ana, ben):
    ben.brain.add("arrived just in time")
    for batch in replica(ben).batches():
        replica(ana).receive(batch)
    assert "arrived just in time" in on_a_full_disk(ana, 0, "list").stdout


def test_bulk_work_gives_back_the_pages_that_it_freed_and_loses_nothing(ana):
    rows = "".join(f'{{"text": "note {n} {"word " * 2000}"}}\n' for n in range(150))
    (ana.repo / "rows.jsonl").write_text(rows)
    ana.brain.import_files("rows.jsonl")
    store, digest = Store(ana.store), ana.brain.status().digest
    size, files = store.size(), sorted(ana.store.glob("*.mdb"))
    store.trim()
    assert sorted(ana.store.glob("*.mdb")) == files  # too little is free to be worth a copy
    assert ana.brain.reindex().digest == digest
    assert store.size() < size * 1.1
