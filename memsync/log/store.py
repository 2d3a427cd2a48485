"""The LMDB file that holds logs and their views, shared safely by many processes."""

from __future__ import annotations

import errno
import os
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import lmdb

from memsync.errors import MemsyncError
from memsync.files import FULL, disk_error, flush_folder, locked, replacing
from memsync.log import bell
from memsync.log.codec import Malformed
from memsync.log.data_files import (
    DataFile,
    close_unused,
    data_file,
    generation,
    generations,
    opening,
    rewrite,
)
from memsync.log.tables import Rows, Txn

FORMAT = 1
_MARKER = "FORMAT"
_WORTH_TRIMMING = 1 << 20
_MOVED = b"\0moved"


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
        return os.path.exists(folder / _MARKER) or bool(generations(folder))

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
        return self._file.is_in_place()

    def size(self) -> int:
        with self.read():
            return self._file.used()

    def copy_to(self, folder: Path) -> None:
        """Make a consistent copy that opens as a store."""
        with self.read(), self._file.env.begin() as txn:
            folder.mkdir(mode=0o700, parents=True)
            rewrite(txn.cursor(), folder / "log-1.mdb")
            _write_marker(folder)

    def compact(self, edited: Callable[[Txn], Rows] | None = None) -> None:
        """Rewrite the file without its free pages, where deleted bytes linger.

        `edited` gives all the rows that the new file is to hold, if they differ.
        """
        while True:
            old = self._file
            with self._explained(), old.env.begin(write=True) as txn:
                if txn.get(_MOVED) is None:
                    for draft in self.folder.glob(".log-*.tmp"):  # from a copy that was killed
                        draft.unlink()
                    rows = edited(Txn(txn, old.memo, False)) if edited else txn.cursor()
                    rewrite(rows, self.folder / f"log-{generation(old.path.name) + 1}.mdb")
                    txn.put(_MOVED, b"")
                    break
            self._follow()
        self._follow()
        del old
        self._follow()  # Windows deletes the old file only now that we have let go of it

    def trim(self) -> None:
        """After bulk work, give back the pages that it freed. LMDB would only reuse them."""
        with self.read():
            used, pages = self._file.used(), self._file.env.stat()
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
                        if write and not file.is_in_place():
                            raise self._replaced()
                        yield Txn(txn, file.memo, write)
                        return
                self._follow()

    def _follow(self) -> None:
        with self._explained():
            self._file = self._open()

    def _create(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with opening, locked(self.folder / "open.lock"):
            if not generations(self.folder):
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

    def _open(self) -> DataFile:
        with opening, locked(self.folder / "open.lock"):
            passed = 0
            # Listed again each time: another process may compact the newest while we look.
            while later := generations(self.folder, after=passed):
                path, passed = later[0], generation(later[0].name)
                # LMDB would take an empty file for a new store.
                if path.stat().st_size == 0:
                    raise self._damaged("its data file is empty")
                file = data_file(path)
                if file.is_cut_short():
                    raise self._damaged("its data file is cut short")
                with file.env.begin() as txn:
                    if txn.get(_MOVED) is None:
                        return file
                del file
                close_unused()
                for leftover in (Path(f"{path}-lock"), path):
                    with suppress(OSError):  # Windows cannot delete it while anyone has it open
                        leftover.unlink()
        raise self._damaged("its data file is missing")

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


def _write_marker(folder: Path) -> None:
    with replacing(folder / _MARKER) as stream:
        stream.write(b"memsync store %d\n" % FORMAT)
