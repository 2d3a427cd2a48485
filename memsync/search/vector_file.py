"""The SQLite file of a vector index, which many processes share and any of them may delete."""

from __future__ import annotations

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.system.file_stamp import Signature, sign, stamp_matches
from memsync.system.files import locked

FORMAT = 2

_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    BEGIN;
    CREATE TABLE state (model TEXT, cursor TEXT, epoch BLOB);
    CREATE TABLE vectors (number INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB UNIQUE, data BLOB);
    CREATE TABLE waiting (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, filters TEXT, key BLOB, passages TEXT);
    CREATE INDEX waiting_by_key ON waiting (key);
    CREATE TABLE ready (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, filters TEXT, vector INTEGER);
    CREATE TABLE dropped (number INTEGER PRIMARY KEY, document INTEGER);
    CREATE TRIGGER dropping AFTER DELETE ON ready
        BEGIN INSERT INTO dropped (document) VALUES (old.number); END;
    INSERT INTO state VALUES (NULL, NULL, randomblob(8));
    PRAGMA user_version = {};
    COMMIT;
"""
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")


class VectorFile:
    """Opens the file under a lock, and deletes it if it is damaged."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.path = folder, os.path.join(folder, "vectors.db")

    @contextmanager
    def open(self) -> Iterator[sqlite3.Connection]:
        """Opens a transaction. The file is only ever open under the lock, so it can be deleted."""
        with self.explained():
            self._folder.mkdir(mode=0o700, exist_ok=True)  # never a store that was deleted
            with locked(self._folder / "lock"):
                try:
                    with closing(sqlite3.connect(self.path)) as db, db:
                        if db.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
                            db.executescript(_SCHEMA.format(FORMAT))  # fails on another version
                        yield db
                except (sqlite3.DatabaseError, ValueError, TypeError) as error:
                    if not getattr(error, "sqlite_errorname", _DAMAGE[0]).startswith(_DAMAGE):
                        raise
                    self._delete()
                    raise _damaged() from error

    def signature(self) -> Signature:
        return sign(self.path)

    def is_unchanged(self, signature: Signature) -> bool:
        return stamp_matches(signature, self.path)

    def clear(self) -> None:
        """Deletes the file. The empty lock files stay, as others may wait on them."""
        if self._folder.exists():
            with self.explained(), locked(self._folder / "lock"):
                self._delete()

    def _delete(self) -> None:
        for path in (self.path + "-journal", self.path):
            with suppress(FileNotFoundError):
                os.unlink(path)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns disk and SQLite errors into a MemsyncError."""
        try:
            yield
        except BlockingIOError:
            raise
        except (OSError, sqlite3.Error) as error:
            raise MemsyncError(
                "index_failed",
                f"cannot update the vector index in {self._folder}: {error}",
                "check the disk's space and the folder's permissions, or delete it to start again",
            ) from error


class VectorsInMemory:
    """A private copy of a `VectorFile` that cannot be written. Empty if it cannot be read."""

    def __init__(self, file: VectorFile) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        address = f"{Path(file.path).absolute().as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as saved:
            saved.execute("BEGIN")  # SQLite's own read lock needs no right to write
            if saved.execute("PRAGMA user_version").fetchone()[0] == FORMAT:
                saved.backup(self._db)
        if self._db.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
            self._db.executescript(_SCHEMA.format(FORMAT))
        self._db.execute("PRAGMA temp_store = MEMORY")

    @contextmanager
    def open(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.DatabaseError as error:
            raise _damaged() from error

    def signature(self) -> Signature:
        return None

    def is_unchanged(self, signature: Signature) -> bool:
        return False


def _damaged() -> MemsyncError:
    hint = "run `memsync index --embed` to rebuild it"
    return MemsyncError("index_damaged", "the vector index was damaged", hint)
