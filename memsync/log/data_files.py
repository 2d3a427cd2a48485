"""A store's data files, `log-N.mdb`: this process's one handle on each, and copying one."""

from __future__ import annotations

import _thread
import os
import sys
import weakref
from itertools import islice
from pathlib import Path
from typing import Any

import lmdb

from memsync.files import flush_folder, replacing
from memsync.log.tables import Rows

MAP_SIZE = 32 << 30  # address space, not disk
_LOCK_SIZE = 36 << 10  # room for 512 readers
_READ_ALL = (
    "import lmdb, os, sys; env = lmdb.open(sys.argv[1], subdir=False, readonly=True); "
    "env.copyfd(os.open(os.devnull, os.O_WRONLY), compact=True)"
)


class DataFile:
    """One open environment. LMDB's locks break if a process opens the same file twice."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.identity = _identity(path)
        self._is_whole = False  # until its length has been checked
        # LMDB would make it sparse, and touching a hole on a full disk kills the process.
        if not os.path.exists(lock := Path(f"{path}-lock")):
            with replacing(lock, durable=False) as stream:
                stream.write(bytes(_LOCK_SIZE))
        self.memo: dict[Any, Any] = {}
        self.env = lmdb.open(
            str(path), map_size=MAP_SIZE, subdir=False, mode=0o600, max_readers=512, lib_version=0
        )
        self.env.reader_check()

    def used(self) -> int:
        return (self.env.info()["last_pgno"] + 1) * self.env.stat()["psize"]

    def is_in_place(self) -> bool:
        return _identity(self.path) == self.identity

    def is_cut_short(self) -> bool:
        """If so it is closed, as touching a page past its end kills the process.

        A sound file can be short too, when its last pages are free. Only reading every page
        tells the two apart, so a child process does it.
        """
        if not self._is_whole and self.used() > self.path.stat().st_size:
            import subprocess

            command = [sys.executable, "-P", "-c", _READ_ALL, str(self.path)]
            if subprocess.run(command, capture_output=True, check=False).returncode:
                del _open_files[self.identity]
                self.env.close()
                return True
        self._is_whole = True
        return False


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


# An environment is closed here, not left to the collector: a traceback that someone keeps holds
# a finished transaction, which would keep it open with nobody able to find it.
_open_files: dict[object, tuple[weakref.ref[DataFile], lmdb.Environment]] = {}
opening = _thread.allocate_lock()


def data_file(path: Path) -> DataFile:
    """This process's one environment for a file. The caller holds `opening`."""
    known = _open_files.get(_identity(path))
    file = known[0]() if known else None
    if file is None:
        close_unused()
        file = DataFile(path)
        _open_files[file.identity] = weakref.ref(file, _released), file.env
    file.path = path  # the folder may have been renamed since it was first opened
    return file


def _released(_: object) -> None:
    if opening.acquire(blocking=False):  # if not, the next one to open or release a file does it
        try:
            close_unused()
        finally:
            opening.release()


def close_unused() -> None:
    for identity, (file, env) in list(_open_files.items()):
        if file() is None:
            env.close()
            del _open_files[identity]


def rewrite(source: Rows, path: Path) -> None:
    """Put rows, in the order of their keys, into a new file.

    LMDB's own compacting copy will not do. It copies the last page of a large value whole, and
    the rest of that page holds whatever the writer's buffer held before.
    """
    draft, rows = path.with_name(f".{path.name}.tmp"), iter(source)
    try:
        with lmdb.open(
            str(draft), MAP_SIZE, subdir=False, mode=0o600, lock=False, sync=False, lib_version=0
        ) as env:
            taken = True
            while taken:  # in parts, as a transaction is held in memory
                with env.begin(write=True) as txn:
                    taken = txn.cursor().putmulti(islice(rows, 4096), append=True)[0] > 0
            env.sync(True)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    flush_folder(path.parent)


def generation(name: str) -> int:
    number = name.removeprefix("log-").removesuffix(".mdb")
    return int(number) if number.isdecimal() and name == f"log-{number}.mdb" else 0


def generations(folder: Path, after: int = 0) -> list[Path]:
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [folder / name for name in sorted(names, key=generation) if generation(name) > after]
