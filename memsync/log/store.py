"""The LMDB file that holds logs and their views, shared safely by many processes."""

from __future__ import annotations

import _thread
import errno
import os
import struct
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import lmdb

from memsync.errors import MemsyncError
from memsync.files import FULL, disk_error, flush_folder, locked, replacing
from memsync.log import bell
from memsync.log.codec import Malformed
from memsync.log.tables import Txn

FORMAT = 1
_MARKER = "FORMAT"
_MAP_SIZE = 32 << 30  # address space, not disk
_LOCK_SIZE = 36 << 10  # room for 512 readers
_WORTH_TRIMMING = 1 << 20
_MOVED = b"\0moved"


class _DataFile:
    """One open environment. LMDB's locks break if a process opens the same file twice."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.identity = _identity(path)
        self.is_whole = False  # until its length has been checked
        # LMDB would make it sparse, and touching a hole on a full disk kills the process.
        if not os.path.exists(lock := Path(f"{path}-lock")):
            with replacing(lock, durable=False) as stream:
                stream.write(bytes(_LOCK_SIZE))
        self.memo: dict[Any, Any] = {}
        self.env = lmdb.open(
            str(path), map_size=_MAP_SIZE, subdir=False, mode=0o600, max_readers=512, lib_version=0
        )
        self.env.reader_check()


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


# An environment is closed here, not left to the collector: a traceback that someone keeps holds
# a finished transaction, which would keep it open with nobody able to find it.
_open_files: dict[object, tuple[weakref.ref[_DataFile], lmdb.Environment]] = {}
_opening = _thread.allocate_lock()


def _data_file(path: Path) -> _DataFile:
    """This process's one environment for a file. The caller holds `_opening`."""
    known = _open_files.get(_identity(path))
    file = known[0]() if known else None
    if file is None:
        _close_unused()
        file = _DataFile(path)
        _open_files[file.identity] = weakref.ref(file, _released), file.env
    file.path = path  # the folder may have been renamed since it was first opened
    return file


def _released(_: object) -> None:
    if _opening.acquire(blocking=False):  # if not, the next one to open or release a file does it
        try:
            _close_unused()
        finally:
            _opening.release()


def _close_unused() -> None:
    for identity, (file, env) in list(_open_files.items()):
        if file() is None:
            env.close()
            del _open_files[identity]


class Store:
    """A folder with a format marker and one current data file, `log-N.mdb`.

    `compact` copies the data to the next N and leaves a note in the old file. Every transaction
    looks for that note first, so a process that has the old file open follows before it writes.
    """

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder = folder
        with self._explained():
            if create and not (folder / _MARKER).exists():
                self._create()
            self._check_format()
            self._file = self._open()

    @staticmethod
    def exists(folder: Path) -> bool:
        return os.path.exists(folder / _MARKER) or bool(_generations(folder))

    @contextmanager
    def read(self) -> Iterator[Txn]:
        with self._begin(write=False) as txn:
            yield txn

    @contextmanager
    def write(self) -> Iterator[Txn]:
        """A transaction that is on disk when the block ends, and undone if it raises."""
        with self._begin(write=True) as txn:
            yield txn
        bell.ring(self.folder)

    @property
    def memo(self) -> dict[Any, Any]:
        """What its transactions' `memo` is now."""
        return self._file.memo

    def is_in_place(self) -> bool:
        """Whether the file that is open is still the one in the folder."""
        return _identity(self._file.path) == self._file.identity

    def size(self) -> int:
        with self.read():
            return self._used(self._file)

    def copy_to(self, folder: Path) -> None:
        """Make a consistent copy that opens as a store."""
        with self.read(), self._file.env.begin() as txn:
            folder.mkdir(mode=0o700, parents=True)
            _rewrite(txn, folder / "log-1.mdb")
            _write_marker(folder)

    def compact(self) -> None:
        """Rewrite the file without its free pages, where deleted bytes linger."""
        while True:
            old = self._file
            with self._explained(), old.env.begin(write=True) as txn:
                if txn.get(_MOVED) is None:
                    for draft in self.folder.glob(".log-*.tmp"):  # from a copy that was killed
                        draft.unlink()
                    _rewrite(txn, self.folder / f"log-{_generation(old.path.name) + 1}.mdb")
                    txn.put(_MOVED, b"")
                    break
            self._follow()
        self._follow()
        del old
        self._follow()  # Windows deletes the old file only now that we have let go of it

    def trim(self) -> None:
        """After bulk work, give back the pages that it freed. LMDB would only reuse them."""
        with self.read():
            used, pages = self._used(self._file), self._file.env.stat()
        held = pages["branch_pages"] + pages["leaf_pages"] + pages["overflow_pages"]
        if used - held * pages["psize"] > max(used // 16, _WORTH_TRIMMING):
            with suppress(MemsyncError):  # there may be no room for the copy
                self.compact()

    @contextmanager
    def _begin(self, *, write: bool) -> Iterator[Txn]:
        with self._explained():
            while True:
                file = self._file
                with file.env.begin(write=write) as txn:
                    if txn.get(_MOVED) is None:
                        if write and _identity(file.path) != file.identity:
                            raise self._replaced()
                        yield Txn(txn, file.memo, write)
                        return
                self._follow()

    def _follow(self) -> None:
        with self._explained():
            self._file = self._open()

    def _create(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _opening, locked(self.folder / "open.lock"):
            if not _generations(self.folder):
                # Made under another name, so that a crash leaves no half-made store.
                draft = self.folder / "new.mdb"
                draft.unlink(missing_ok=True)
                with lmdb.open(
                    str(draft), subdir=False, mode=0o600, lock=False, lib_version=0
                ) as env:
                    env.sync(True)
                draft.rename(self.folder / "log-1.mdb")
            _write_marker(self.folder)
        flush_folder(self.folder.parent)

    def _check_format(self) -> None:
        try:
            words = (self.folder / _MARKER).read_bytes().split()
        except FileNotFoundError:
            raise self._damaged(f"its {_MARKER} file is missing") from None
        if words[:2] != [b"memsync", b"store"] or not b"".join(words[2:3])[:9].isdigit():
            raise self._damaged(f"its {_MARKER} file is unreadable")
        if (found := int(words[2][:9])) > FORMAT:
            raise MemsyncError(
                "newer_version",
                f"the store at {self.folder} has format {found}, from a newer version of memsync",
                f"upgrade memsync: this version reads format {FORMAT}, and changed nothing",
            )

    def _open(self) -> _DataFile:
        with _opening, locked(self.folder / "open.lock"):
            passed = 0
            # Listed again each time: another process may compact the newest while we look.
            while later := _generations(self.folder, after=passed):
                path, passed = later[0], _generation(later[0].name)
                # LMDB would take an empty file for a new store.
                if path.stat().st_size == 0:
                    raise self._damaged("its data file is empty")
                file = _data_file(path)
                if not file.is_whole:
                    self._check_length(file)
                    file.is_whole = True
                with file.env.begin() as txn:
                    if txn.get(_MOVED) is None:
                        return file
                del file
                _close_unused()
                for leftover in (Path(f"{path}-lock"), path):
                    with suppress(OSError):  # Windows cannot delete it while anyone has it open
                        leftover.unlink()
        raise self._damaged("its data file is missing")

    def _check_length(self, file: _DataFile) -> None:
        """Refuse a file that was cut short: touching a page past its end kills the process.

        A sound file can be short too, when its last pages are free. Only reading every page
        tells the two apart, so a child process does it.
        """
        if self._used(file) <= file.path.stat().st_size:
            return
        import subprocess

        probe = (
            "import lmdb, os, sys; env = lmdb.open(sys.argv[1], subdir=False, readonly=True); "
            "env.copyfd(os.open(os.devnull, os.O_WRONLY), compact=True)"
        )
        command = [sys.executable, "-P", "-c", probe, str(file.path)]
        if subprocess.run(command, capture_output=True, check=False).returncode:
            del _open_files[file.identity]
            file.env.close()
            raise self._damaged("its data file is cut short")

    @staticmethod
    def _used(file: _DataFile) -> int:
        return (file.env.info()["last_pgno"] + 1) * file.env.stat()["psize"]

    def _damaged(self, cause: str, first: str = "") -> MemsyncError:
        return MemsyncError(
            "damaged_store",
            f"the store at {self.folder} is damaged: {cause}",
            f"nothing was changed; {first}restore that folder from a backup, or move it aside "
            "and run `memsync join` to fetch the team's entries again",
        )

    def _replaced(self) -> MemsyncError:
        """A write would go to a file that nobody will open again."""
        return MemsyncError(
            "damaged_store",
            f"the store at {self.folder} was deleted, moved or replaced while it was open",
            "nothing was written. Open it again, or restart the program that has it open",
        )

    def _free_readers(self) -> None:
        """A reader that is killed keeps its place in LMDB's table until someone looks."""
        if file := vars(self).get("_file"):
            file.env.reader_check()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except lmdb.ReadersFullError:
            self._free_readers()
            raise MemsyncError(
                "in_use",
                f"the store at {self.folder} has too many readers at once",
                "try again, with fewer programs using it",
            ) from None
        except lmdb.Error as error:
            code = getattr(error, "code", 0)
            if isinstance(error, lmdb.MapFullError):
                code = errno.EFBIG
            elif sys.platform == "win32" and code > 0:  # its numbers there are not errno's
                code = OSError(0, "", None, code).errno or 0
            # LMDB's own codes are negative; the others are the system's.
            raise (
                disk_error(code, self.folder) if code > 0 else self._damaged(str(error))
            ) from None
        except (Malformed, struct.error):
            # What comes from outside is checked where it enters, so these bytes were stored.
            first = "try `memsync reindex`, and if that is not enough, "
            raise self._damaged("part of its data is garbled", first) from None
        except OSError as error:
            if error.errno not in FULL and not str(error.filename).startswith(str(self.folder)):
                raise
            raise disk_error(error.errno or errno.EIO, self.folder) from None


def _rewrite(source: lmdb.Transaction[bytes], path: Path) -> None:
    """Put every key into a new file.

    LMDB's own compacting copy will not do. It copies the last page of a large value whole, and
    the rest of that page holds whatever the writer's buffer held before.
    """
    draft, rows = path.with_name(f".{path.name}.tmp"), iter(source.cursor())
    try:
        with lmdb.open(
            str(draft), _MAP_SIZE, subdir=False, mode=0o600, lock=False, sync=False, lib_version=0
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


def _write_marker(folder: Path) -> None:
    with replacing(folder / _MARKER) as stream:
        stream.write(b"memsync store %d\n" % FORMAT)


def _generation(name: str) -> int:
    number = name.removeprefix("log-").removesuffix(".mdb")
    return int(number) if number.isdecimal() and name == f"log-{number}.mdb" else 0


def _generations(folder: Path, after: int = 0) -> list[Path]:
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [folder / name for name in sorted(names, key=_generation) if _generation(name) > after]
