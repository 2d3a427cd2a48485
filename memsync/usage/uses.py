"""How often and when this machine used each entry.

Each has a file, whose length is the count and whose time is the last use. So counting takes no
lock and no flush, processes lose none of each other's counts, and there is nothing to tear.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from memsync.brain.lifecycle import USES_FOR_ALWAYS, Use
from memsync.log.chains import now

_OFTEN = "often"  # has an empty file for each entry that was used enough to be always loaded
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_UNUSED = Use()
_is_counting = ContextVar("is_counting", default=True)


@contextmanager
def uncounted() -> Iterator[None]:
    """Stops counting uses inside the block, for a preview that no assistant reads."""
    before = _is_counting.set(False)
    try:
        yield
    finally:
        _is_counting.reset(before)


class UseCounts:
    """The use counts of one repository's entries."""

    def __init__(self, local: Path) -> None:
        self._folder = os.path.join(local, "uses")

    def note(self, ids: Iterable[str]) -> None:
        """Counts one use of each entry. On a full or read-only disk, nothing is counted."""
        with suppress(OSError):
            for id_ in set(ids) if _is_counting.get() else ():
                if _append(self._folder, id_, b".") > USES_FOR_ALWAYS:
                    _append(os.path.join(self._folder, _OFTEN), id_, b"")

    def absorb(self, other: UseCounts) -> None:
        """Moves another clone's counts here, each with the later of the two last uses."""
        for id_ in other.ever():
            theirs, ours = other.of(id_), self.of(id_)
            if _append(self._folder, id_, b"." * theirs.times) > USES_FOR_ALWAYS:
                _append(os.path.join(self._folder, _OFTEN), id_, b"")
            moment = max(theirs.last, ours.last) * 1_000_000
            os.utime(self.file_of(id_), ns=(moment, moment))
            os.unlink(other.file_of(id_))

    def of(self, id_: str) -> Use:
        """Returns how often an entry was used, and when last."""
        try:
            found = os.stat(self.file_of(id_))
        except OSError:
            return _UNUSED
        return Use(found.st_size, found.st_mtime_ns // 1_000_000) if found.st_size else _UNUSED

    def file_of(self, id_: str) -> str:
        return f"{self._folder}/{_name(id_)}"

    def ever(self) -> list[str]:
        """Returns the ids of the entries that were ever used."""
        return _ids_in(self._folder)

    def often(self) -> list[str]:
        """Returns the ids of the entries used often enough to be always loaded."""
        return _ids_in(os.path.join(self._folder, _OFTEN))


def _ids_in(folder: str) -> list[str]:
    ids = []
    with suppress(OSError):
        for name in os.listdir(folder):
            with suppress(ValueError):  # such as .DS_Store
                ids.append(bytes.fromhex(name).decode())
    return ids


def _name(id_: str) -> str:
    """Returns an id's file name, in hex: ids may hold a colon, be `..`, or differ only in case."""
    return id_.encode().hex()


def _append(folder: str, id_: str, data: bytes) -> int:
    """Appends to an entry's file, sets its time to now, and returns its new length."""
    path, moment = f"{folder}/{_name(id_)}", now() * 1_000_000
    try:
        handle = os.open(path, _APPEND, 0o600)
    except FileNotFoundError:
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        handle = os.open(path, _APPEND, 0o600)
    try:
        os.write(handle, data)
        # A file server's clock may differ from ours.
        os.utime(handle if os.utime in os.supports_fd else path, ns=(moment, moment))
        return os.lseek(handle, 0, os.SEEK_END)
    finally:
        os.close(handle)
