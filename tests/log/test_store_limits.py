"""A store where it cannot be written, and where address space is short."""

import random
import subprocess
import sys
from contextlib import contextmanager

import pytest

from memsync.log.memory import MemoryStore
from memsync.log.store import Store
from tests.sandbox import address_limit, read_only

START = """
import itertools, pathlib, sys
from memsync.errors import MemsyncError
from memsync.log.store import Store
folder = pathlib.Path(sys.argv[1])
"""
# Every commit gives all rows one new value, so a reader that mixes two commits sees two values.
REWRITER = """
store = Store(folder)
for n in itertools.count():
    with store.write() as txn:
        txn.table(b"x").put_all((b"%05d" % key, b"%09d" % n * 20) for key in range(3000))
    if n % 10 == 9:
        store.compact()
    if not n:
        print("started", flush=True)
"""
SNAPSHOT_READER = """
import time
kept, seen = Store(folder), set()
while len(seen) < 40:
    with (kept if len(seen) % 2 else Store(folder)).read() as txn:
        first = txn.table(b"x").get(b"00000")
        time.sleep(0.02)
        assert [value for _, value in txn.table(b"x").items()] == [first] * 3000
        seen.add(first)
"""


def python(before, script, folder):
    command = [*before, sys.executable, "-c", START + script, folder]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextmanager
def running(script, folder, **how):
    command = [sys.executable, "-c", START + script, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **how) as process:
        try:
            assert process.stdout.readline()
            yield
            assert process.poll() is None
        finally:
            process.kill()


@pytest.mark.parametrize("locks", ["kept", "missing"])
def test_a_read_only_store_is_read_and_updated_in_memory_and_refuses_writes(tmp_path, locks):
    with Store(tmp_path, create=True).write() as txn:
        txn.table(b"x").put(b"log", b"1")
    for lock in tmp_path.glob("*lock") if locks == "missing" else ():
        lock.unlink()
    script = """
store = Store(folder)
with store.rehearse() as txn:
    txn.table(b"x").put(b"rehearsed", b"3")
with store.read_updated(lambda txn: False, lambda txn: txn.table(b"x").put(b"view", b"2")) as txn:
    print(list(txn.table(b"x").items()))
try:
    with store.write():
        pass
except MemsyncError as error:
    print(error.code, error.message)
"""
    assert python(read_only(), script, tmp_path).splitlines() == [
        "[(b'log', b'1'), (b'view', b'2')]",
        f"unusable_path cannot use {tmp_path}: Read-only file system",
    ]


@pytest.mark.parametrize("version", ["this", "first"])
def test_a_read_only_reader_sees_whole_commits_beside_a_writer(tmp_path, version, first_release):
    Store(tmp_path, create=True)
    with running(REWRITER, tmp_path, cwd=tmp_path, env=first_release if version == "first" else {}):
        python(read_only(), SNAPSHOT_READER, tmp_path)


def test_two_sandboxes_with_the_same_process_id_both_read(tmp_path):
    own_ids = [*read_only(tmp_path / "nothing"), "unshare", "--pid", "--kill-child"]
    with Store(tmp_path, create=True).write() as txn:
        txn.table(b"x").put(b"key", b"value")
    script = """
with Store(folder).read() as txn:
    print(txn.table(b"x").get(b"key").decode(), flush=True)
    if sys.argv[2:]:
        sys.stdin.read()
"""
    first = [*own_ids, sys.executable, "-c", START + script, tmp_path, "stay"]
    with subprocess.Popen(first, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline() == b"value\n"
        assert python(own_ids, script, tmp_path) == "value\n"


def test_a_store_in_memory_answers_as_one_on_disk(tmp_path):
    stores, chance = (Store(tmp_path, create=True), MemoryStore()), random.Random(1)
    for _ in range(4):
        with stores[0].write() as one, stores[1].write() as other:
            for _ in range(1500):
                prefix, key = chance.choice((b"a", b"ab", b"b")), chance.randbytes(2)
                tables, roll = (one.table(prefix), other.table(prefix)), chance.random()
                many = [(chance.randbytes(2), key) for _ in range(3000 if roll < 0.002 else 1)]
                for table in tables:
                    if roll < 0.6:
                        table.put_all(many)
                    elif roll < 0.998:
                        table.delete(next(table.items(start=key), (key,))[0])
                    else:
                        table.clear()
                assert tables[0].get(key) == tables[1].get(key)
                assert list(tables[0].items(key[:1])) == list(tables[1].items(key[:1]))
        with stores[0].read() as one, stores[1].read() as other:
            assert list(one.table(b"").items()) == list(other.table(b"").items())


@pytest.mark.parametrize("gib", [4, 16])
def test_many_stores_are_open_at_once_in_little_address_space(tmp_path, gib):
    script = """
stores = [Store(folder / str(n), create=True) for n in range(40)]
with stores[0].read(), stores[1].write(), stores[2].write(), stores[3].write() as txn:
    txn.table(b"x").put(b"key", bytes(20 << 20))
stores[3].compact()
with stores[3].read() as txn:
    print(len(txn.table(b"x").get(b"key")) >> 20)
"""
    assert python(address_limit(gib), script, tmp_path) == "20\n"


def test_a_store_grows_past_its_map_by_this_process_and_by_another(tmp_path):
    script = """
import resource, subprocess
def grow(store, name):
    for n in range(10):
        with store.write() as txn:
            txn.table(name).put(b"%d" % n, bytes(2 << 20))

if sys.argv[2:]:
    sys.exit(grow(Store(folder), b"other"))
taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + (100 << 20), resource.RLIM_INFINITY))
grow(store := Store(folder, create=True), b"first")
subprocess.run([*sys.orig_argv, "other"], check=True)
grow(store, b"last")
with store.read() as txn:
    print(sum(1 for _ in txn.table(b"").items()))
try:
    with store.write() as txn:
        txn.table(b"x").put(b"huge", bytes(12 << 20))
except MemsyncError as error:
    print(error.code, "ulimit -v" in error.hint)
"""
    if sys.platform != "linux":
        pytest.skip("it reads its own size from /proc")
    assert python([], script, tmp_path).splitlines() == ["30", "too_large True"]
