"""Keeps an index's files in step with its source, among many processes."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.search.documents import IndexChanges
from memsync.search.scoring import Row, row_of
from memsync.search.snapshot import Snapshot, Tail, decode, encode, is_damage
from memsync.system.files import locked, write_file

# Every process loads the whole tail, so it goes into tantivy when it passes either of these.
TAIL_ROWS = 128
TAIL_TERMS = 8000

_STATE, _LOCK = "state", "lock"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class TextIndex:
    """A full-text index in a folder of its own, which is made when first needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._state = os.path.join(folder, _STATE)
        self._cached: Snapshot | None = None
        self._unsaved: Snapshot | None = None  # newer than the files, which could not be written

    def catch_up_to_read(
        self, cursor: str, changes: Callable[[str | None], IndexChanges], *, save: bool = True
    ) -> None:
        """Catches up, in memory if the files cannot be written or `save` is false."""
        if save:
            try:
                return self.catch_up(cursor, changes)
            except MemsyncError as error:
                if error.code not in ("disk_full", "index_failed"):
                    raise
        found = self._unsaved or self._load()
        if not found or found.cursor != cursor:
            news = changes(found.cursor if found else None)
            if not found or news.reset:
                found = decode(self.folder, encode("", None, {}))
            found = found.with_changes(news.cursor, dict(_rows(news)))
        self._unsaved = found
        return None

    def catch_up(self, cursor: str, changes: Callable[[str | None], IndexChanges]) -> None:
        """Reach the source's `cursor`, asking for the `changes` since this index's own.

        They are asked for since None if the index is absent, damaged or of another version.
        """
        found = self._load()
        if not found or found.cursor != cursor:
            self._update(cursor, changes)
        self._unsaved = None

    def _update(self, cursor: str, changes: Callable[[str | None], IndexChanges]) -> None:
        with self._writing():
            found = self._load()
            if found and found.cursor == cursor:
                return
            try:
                self._apply(found, changes(found.cursor if found else None))
            except BaseException as error:
                if not found or not is_damage(error) or _is_full(error):
                    raise
                self._apply(None, changes(None))

    def clear(self) -> None:
        """Delete all that was indexed. The empty lock file stays, as others may wait on it."""
        self._cached = self._unsaved = None
        if self.folder.exists():
            with self._writing():
                (self.folder / _STATE).unlink(missing_ok=True)
                self._delete_unused(None, strict=True)

    def snapshot(self) -> Snapshot | None:
        """Returns the newest state or, while another process rebuilds, the last one seen."""
        found = self._unsaved or self._load(check=False) or self._cached
        if not found and (self.folder / _STATE).exists():
            with self._writing():  # a writer may have just retired the segments that we read of
                return self._load()
        return found

    def _load(self, *, check: bool = True) -> Snapshot | None:
        found = self._cached
        try:
            with open(self._state, "rb", buffering=0) as file:
                data = file.readall()
            if not found or found.data != data:
                self._cached = found = decode(self.folder, data)
            elif check:
                found.check()
        except BaseException as error:
            if not is_damage(error):
                raise
            return None
        return found

    def _apply(self, found: Snapshot | None, changes: IndexChanges) -> None:
        kept = None if changes.reset else found
        base = kept.base if kept else None
        tail = dict(kept.tail) if kept else {}
        rows = _rows(changes)
        in_use = found.base if found else None
        try:
            if not _fill(tail, rows):
                from memsync.search.segments import write  # noqa: PLC0415 (tantivy is heavy)

                self._delete_unused(in_use)  # what a crash left takes room
                folder = self.folder / f"segments-{os.urandom(6).hex()}"
                write(folder, base, chain(tail.items(), rows))
                base, tail = folder, {}
            data = encode(changes.cursor, base, tail)
            fresh = decode(self.folder, data)
            # No flush: a state that a power cut loses or tears is caught up or rebuilt.
            write_file(self.folder / _STATE, data, durable=False)
            self._cached, in_use = fresh, base
        finally:
            self._delete_unused(in_use)

    def _delete_unused(self, in_use: Path | None, *, strict: bool = False) -> None:
        """Delete retired segments and whatever a crash left."""
        for path in list(self.folder.iterdir()):
            if path.name in (_LOCK, _STATE) or path == in_use:
                continue
            # Windows refuses to delete a file that is mapped; a later sweep gets it.
            with suppress(FileNotFoundError if strict else OSError):
                if path.is_symlink() or not path.is_dir():
                    path.unlink()
                    continue
                for file in path.iterdir():
                    file.unlink()
                with suppress(OSError):  # a late reader may have made its empty lock file again
                    path.rmdir()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)  # never a store that was deleted
            with locked(self.folder / _LOCK):
                yield
        except (OSError, ValueError) as error:
            if _is_full(error):
                raise MemsyncError(
                    "disk_full",
                    f"no room on the disk for the search index in {self.folder}",
                    "free some space and try again",
                ) from None
            raise MemsyncError(
                "index_failed",
                f"cannot update the search index in {self.folder}: {error}",
                "check the folder's permissions, or delete it to have it rebuilt",
            ) from error


def _rows(changes: IndexChanges) -> Iterator[tuple[str, Row | None]]:
    return chain(
        ((name, None) for name in changes.removed),
        ((document.id, row_of(document)) for document in changes.documents),
    )


def _fill(tail: Tail, rows: Iterator[tuple[str, Row | None]]) -> bool:
    """Move rows into the tail until it is too long. Says whether they all fitted."""
    terms = sum(len(row[0]) for row in tail.values() if row)
    for name, row in rows:
        tail[name] = row
        terms += len(row[0]) if row else 0
        if len(tail) > TAIL_ROWS or terms > TAIL_TERMS:
            return False
    return True


def _is_full(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno:
        return error.errno in _NO_ROOM
    # tantivy passes the system's error on only as text.
    return any(os.strerror(code) in str(error) for code in _NO_ROOM) or "StorageFull" in str(error)
