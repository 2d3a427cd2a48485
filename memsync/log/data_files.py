"""A store's data files, `log-N.mdb`: this process's one handle on each, and copying one."""

from __future__ import annotations

import _thread
import errno
import os
import sys
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import lmdb

from memsync.log import address_space
from memsync.log.tables import Rows
from memsync.system.files import DENIED, FULL, flush_folder, replacing

# LMDB tells readers apart by process id, and says EAGAIN if one in another sandbox has ours.
CANNOT_WRITE = (*DENIED, *FULL, errno.EAGAIN)
_BATCH_ROWS = 4096
_RESIZE_PAUSES = (0, 0.01, 0.1, 0.5, 1, 2)  # seconds, for other threads to end their transactions
_LOCK_SIZE = 36 << 10  # room for 512 readers
_READ_ALL = (
    "import lmdb, os, sys; env = lmdb.open(sys.argv[1], subdir=False, readonly=True, "
    "lock=sys.argv[2] == '0'); "
    "env.copyfd(os.open(os.devnull, os.O_WRONLY), compact=True)"
)


class DataFile:
    """One open environment. LMDB's locks break if a process opens the same file twice.

    `write_errno` is the system's error number if this process may only read the file, or else 0.
    """

    def __init__(self, path: Path, write_errno: int = 0) -> None:
        self.path, self.write_errno = path, write_errno
        self.identity = _identity(path)
        self._is_whole = False  # until its length has been checked
        self.memo: dict[Any, Any] = {}
        # With little address space, the map has room to spare only while the file is in use.
        self.is_limited = address_space.is_limited()
        self._users, self._users_lock = 0, _thread.RLock()
        try:
            self.env = self._environment()
        except (OSError, lmdb.Error) as error:
            self.write_errno = getattr(error, "errno", 0) or getattr(error, "code", 0)
            if write_errno or self.write_errno not in CANNOT_WRITE:
                raise
            self.env = self._environment()

    def _environment(self) -> lmdb.Environment:
        name, size = str(self.path), address_space.map_size(self.path.stat().st_size, write=False)
        if self.write_errno:
            env = lmdb.open(name, size, subdir=False, readonly=True, lock=False, lib_version=0)
            # py-lmdb notes the lock file's inode all the same, and would refuse a later file
            # that got its number. Holding it open keeps the number taken.
            with suppress(OSError):
                weakref.finalize(self, os.close, os.open(f"{name}-lock", os.O_RDONLY))
            return env
        # LMDB would make it sparse, and touching a hole on a full disk kills the process.
        if not os.path.exists(lock := Path(f"{name}-lock")):
            with replacing(lock, durable=False) as stream:
                stream.write(bytes(_LOCK_SIZE))
        env = lmdb.open(name, size, subdir=False, mode=0o600, max_readers=512, lib_version=0)
        try:
            env.reader_check()
            env.begin().abort()  # claims our process id
        except lmdb.Error:
            env.close()
            raise
        return env

    @contextmanager
    def begin(self, *, write: bool = False) -> Iterator[lmdb.Transaction[bytes]]:
        """Opens a transaction. If the file is read-only here, writers wait, so keep it short."""
        if write and self.write_errno:
            raise OSError(self.write_errno, os.strerror(self.write_errno), str(self.path))
        with ExitStack() as stack:
            if self.write_errno:
                stack.enter_context(_reader_lock(self.path, shared=True))
            txn = (
                self._begin_with_room(stack, write)
                if self.is_limited
                else self.env.begin(write=write)
            )
            with txn:
                if write:
                    with _reader_lock(self.path, shared=False):
                        pass
                yield txn

    def _begin_with_room(self, stack: ExitStack, write: bool) -> lmdb.Transaction[bytes]:
        for pause in _RESIZE_PAUSES:
            with suppress(lmdb.MapResizedError), ExitStack() as attempt:
                attempt.enter_context(self._room(write))
                txn = self.env.begin(write=write)
                stack.push(attempt.pop_all())
                return txn
            time.sleep(pause)  # another process grew the file beyond our map
        raise lmdb.MapResizedError(str(self.path))

    @contextmanager
    def _room(self, write: bool) -> Iterator[None]:
        """Grows the map for the first user and shrinks it after the last.

        Resizing at any other time would end this process's open transactions.
        """
        with self._users_lock:
            if not self._users:
                self.env.set_mapsize(address_space.map_size(_used(self.env), write=write))
            self._users += 1
        try:
            yield
        finally:
            with self._users_lock:
                self._users -= 1
                if not self._users:
                    with suppress(lmdb.Error):  # closed, under a reader that was abandoned
                        self.env.set_mapsize(1)  # LMDB rounds it up to what is in use

    def rows(self, txn: lmdb.Transaction[bytes]) -> dict[bytes, bytes | None] | None:
        """Returns every row, or None if a writer may have reused their pages meanwhile.

        Only a writer that ignores `_reader_lock` can do that.
        """
        rows: dict[bytes, bytes | None] = {}
        cursor, count = iter(txn.cursor()), -1
        while count < len(rows):
            count = len(rows)
            try:
                rows.update(islice(cursor, 256))
            except lmdb.Error:
                if not self._is_overtaken(txn):
                    raise
            if self._is_overtaken(txn):
                return None
        return rows

    def _is_overtaken(self, txn: lmdb.Transaction[bytes]) -> bool:
        return bool(self.write_errno) and self.env.info()["last_txnid"] > txn.id() + 1

    def used(self) -> int:
        with self._users_lock:
            return _used(self.env)

    def is_in_place(self) -> bool:
        return _identity(self.path) == self.identity

    def is_cut_short(self) -> bool:
        """Whether the file is truncated. If so it is closed, as reading past its end is fatal.

        A sound file can be short too, when its last pages are free. Only reading every page
        tells the two apart, so a child process does it.
        """
        if not self._is_whole and self.used() > self.path.stat().st_size:
            import subprocess  # noqa: PLC0415 - slow to import, and needed only for a short file

            command = [sys.executable, "-P", "-c", _READ_ALL, str(self.path), str(self.write_errno)]
            with self.begin():
                failed = subprocess.run(command, capture_output=True, check=False).returncode
            if failed:
                del _open_files[self.identity]
                self.env.close()
                return True
        self._is_whole = True
        return False


def _used(env: lmdb.Environment) -> int:
    return (env.info()["last_pgno"] + 1) * env.stat()["psize"]


@contextmanager
def _reader_lock(path: Path, *, shared: bool) -> Iterator[None]:
    """Locks the data file itself, which needs no right to write.

    LMDB reuses a snapshot's pages from the third commit after it, unless a reader has claimed the
    snapshot in the lock file. A reader that cannot do so holds this lock, and each writer passes
    through it when its turn comes. So at most one commit happens under that reader.
    """
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl  # noqa: PLC0415 - Windows lacks it

            with suppress(OSError):  # it was compacted away, so nobody writes to it any more
                stack.callback(os.close, handle := os.open(path, os.O_RDONLY))
                fcntl.flock(handle, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


# An environment is closed here, not left to the collector: a traceback that someone keeps holds
# a finished transaction, which would keep it open with nobody able to find it.
_open_files: dict[object, tuple[weakref.ref[DataFile], lmdb.Environment]] = {}
open_lock = _thread.allocate_lock()


def data_file(path: Path, write_errno: int = 0) -> DataFile:
    """Returns this process's one handle on a file. The caller holds `open_lock`."""
    known = _open_files.get(_identity(path))
    file = known[0]() if known else None
    if file is None:
        close_unused()
        file = DataFile(path, write_errno)
        _open_files[file.identity] = weakref.ref(file, _released), file.env
    file.path = path  # the folder may have been renamed since it was first opened
    return file


def _released(_: object) -> None:
    if open_lock.acquire(blocking=False):  # if not, the next one to open or release a file does it
        try:
            close_unused()
        finally:
            open_lock.release()


def close_unused() -> None:
    for identity, (file, env) in list(_open_files.items()):
        if file() is None:
            env.close()
            del _open_files[identity]


def rewrite(source: Rows, path: Path) -> None:
    """Writes rows, which come in the order of their keys, to a new file.

    LMDB's own compacting copy will not do. It copies the last page of a large value whole, and
    the rest of that page holds whatever the writer's buffer held before.
    """
    draft, rows = path.with_name(f".{path.name}.tmp"), iter(source)
    try:
        with lmdb.open(
            str(draft), subdir=False, mode=0o600, lock=False, sync=False, lib_version=0
        ) as env:
            taken = True
            while taken:  # in parts, as a transaction is held in memory
                env.set_mapsize(address_space.map_size(_used(env), write=True))
                with env.begin(write=True) as txn:
                    taken = txn.cursor().putmulti(islice(rows, _BATCH_ROWS), append=True)[0] > 0
            env.sync(True)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    flush_folder(path.parent)


def generation(name: str) -> int:
    """Returns the N of `log-N.mdb`, or 0 for any other name."""
    number = name.removeprefix("log-").removesuffix(".mdb")
    return int(number) if number.isdecimal() and name == f"log-{number}.mdb" else 0


def generations(folder: Path, after: int = 0) -> list[Path]:
    """Returns the folder's data files, oldest first."""
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [folder / name for name in sorted(names, key=generation) if generation(name) > after]
