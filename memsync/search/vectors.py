"""Keeps documents' vectors up to date with their source, in a file that processes share.

Catching up only notes what is to be embedded. Embedding comes later, a batch at a time, and
readers are held up only while a batch is saved. A vector is found by the hash of its text, and
outlives its document, so that switching back to a branch embeds nothing.
"""

from __future__ import annotations

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from heapq import merge
from pathlib import Path
from typing import TYPE_CHECKING

from memsync.errors import MemsyncError
from memsync.search.documents import Hit, IndexChanges
from memsync.search.model import CountedStep, Model
from memsync.search.passages import passages
from memsync.search.vector_file import VectorFile, VectorsInMemory
from memsync.system.file_stamp import Signature
from memsync.system.files import locked

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from memsync.search.matrix import Matrix

FLOOR = 0.32  # unrelated texts seldom reach this cosine
BATCH = 64  # passages
SPARE_VECTORS = 5000  # kept without a document; in a larger index, one for each document
TIDY_EVERY = 1024  # new vectors
MAX_DROPPED = 10_000  # past this, processes load the vectors afresh
_LOADED_AT_ONCE = 1024  # documents; a search scans such a block within the processor's cache
_PAUSE = 0.2  # seconds between looks at what another process has embedded

_UNUSED = "SELECT number FROM vectors WHERE number NOT IN (SELECT vector FROM ready)"
_READY = """
    SELECT ready.number, id, filters, data FROM ready JOIN vectors ON vectors.number = vector
    WHERE ready.number > ? ORDER BY ready.number
"""


class VectorIndex:
    """A vector index in a folder of its own, which is made when first needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._saved = VectorFile(folder)
        self._file: VectorFile | VectorsInMemory = self._saved
        self._loaded: tuple[Signature, Matrix | None] = None, None  # and the file as it was then
        # The file, cursor and model when nothing was last left to do. It spares opening the file.
        self._up_to_date: tuple[Signature, str, str | None] = (None, "", None)

    def catch_up(
        self, cursor: str, changes: Callable[[str | None], IndexChanges], model: Model | None
    ) -> None:
        """Reach the source's `cursor`, asking for the `changes` since this index's own.

        They are asked for since None if the index is absent, damaged or another model's; with no
        `model`, it stays whose it was. Documents that come later count as newer.
        """
        self._update(self._saved, cursor, changes, model)
        self._file = self._saved

    def catch_up_to_read(
        self,
        cursor: str,
        changes: Callable[[str | None], IndexChanges],
        model: Model,
        *,
        save: bool = True,
    ) -> None:
        """Catches up, in memory if the file cannot be written or `save` is false."""
        if save:
            try:
                return self.catch_up(cursor, changes, model)
            except MemsyncError as error:
                if error.code != "index_failed":
                    raise
        self._move_to_memory()
        return self._update(self._file, cursor, changes, model)

    def _move_to_memory(self) -> None:
        if self._file is self._saved:
            copy = VectorsInMemory(self._saved)
            with copy.open() as db:
                _new_epoch(db)  # from here on its rows are numbered apart from the file's
            self._file = copy

    def _update(
        self,
        file: VectorFile | VectorsInMemory,
        cursor: str,
        changes: Callable[[str | None], IndexChanges],
        model: Model | None,
    ) -> None:
        wanted = model.fingerprint if model else None
        if self._up_to_date[1:] == (cursor, wanted) and file.is_unchanged(self._up_to_date[0]):
            return
        for is_retry in (False, True):
            try:
                with file.open() as db:
                    [(held, own)] = db.execute("SELECT model, cursor FROM state")
                    if wanted not in (None, held):
                        db.execute("DELETE FROM vectors")
                        db.execute("UPDATE state SET model = ?", (wanted,))
                        own = None
                    if own != cursor:
                        _apply(db, changes(own), afresh=own is None)
                    elif not db.execute("SELECT 1 FROM waiting LIMIT 1").fetchall():
                        self._up_to_date = file.signature(), cursor, wanted
                return
            except MemsyncError as error:
                if is_retry or error.code != "index_damaged":
                    raise

    def missing(self) -> int:
        """Counts the documents that are not embedded yet."""
        if self._file.is_unchanged(self._up_to_date[0]):
            return 0
        with self._file.open() as db:
            count: int = db.execute("SELECT count(*) FROM waiting").fetchone()[0]
        return count

    def embed(
        self,
        model: Model,
        *,
        limit: int | None = None,
        progress: Callable[[str, int], None] = lambda doing, count: None,
    ) -> int:
        """Embed what is missing, newest first, and say how many documents that was.

        A reader gives a `limit` in passages, of which a document has one or a few. It embeds
        nothing while another process is at it; without a limit, this waits its turn. What a reader
        cannot save, it keeps in memory.
        """
        if limit is None:
            self._file = self._saved
        try:
            return self._embed(model, limit, progress)
        except MemsyncError as error:
            if limit is None or error.code != "index_failed":
                raise
        self._move_to_memory()
        return self._embed(model, limit, progress)

    def _embed(self, model: Model, limit: int | None, progress: Callable[[str, int], None]) -> int:
        if not (total := self.missing()):
            return 0
        from memsync.search.matrix import packed  # noqa: PLC0415 (numpy is heavy)

        done, fingerprint = 0, model.fingerprint
        with ExitStack() as held:
            while self._file is self._saved and not self._try_lock(held):
                if limit is not None or not (left := self.missing()):
                    return 0
                progress(CountedStep("embedding in another process", total), max(0, total - left))
                time.sleep(_PAUSE)
            total = self.missing()
            while batch := self._next_batch(
                fingerprint, BATCH if limit is None else min(BATCH, limit)
            ):
                progress(CountedStep("embedding", max(total, done)), done)
                vectors = model.embed([passage for each in batch.values() for passage in each])
                made, at = {}, 0
                for key, each in batch.items():
                    made[key] = packed(vectors[at : at + len(each)])
                    at += len(each)
                done += self._save(fingerprint, made)
                limit = None if limit is None else limit - at
        progress(CountedStep("embedding", done), done)
        return done

    def vectors(self) -> dict[str, bytes]:
        """Returns the packed vectors of every embedded document, by id."""
        with self._file.open() as db:
            joined = "SELECT id, data FROM ready JOIN vectors ON vectors.number = vector"
            return dict(db.execute(joined))

    def scrub(self) -> None:
        """Leave no trace of documents that are gone: neither text nor vector."""
        with self._file.open() as db:
            db.execute(f"DELETE FROM vectors WHERE number IN ({_UNUSED})")
            _new_epoch(db)
            db.commit()
            db.execute("VACUUM")

    def clear(self) -> None:
        """Delete everything."""
        self._file, self._loaded = self._saved, (None, None)
        self._saved.clear()

    def matrix(self) -> Matrix:
        """Returns all embedded vectors in memory, loading only what changed since the last call."""
        from memsync.search.matrix import Matrix  # noqa: PLC0415 (numpy is heavy)

        signature, matrix = self._loaded
        if matrix and self._file.is_unchanged(signature):
            return matrix
        with self._file.open() as db:
            [(epoch,)] = db.execute("SELECT epoch FROM state")
            matrix, self._loaded = self._loaded[1], (None, None)  # half an update is not kept
            if matrix is None or matrix.epoch != epoch:
                matrix = Matrix(epoch)
            added = db.execute(_READY, (matrix.last_added,))
            while rows := added.fetchmany(_LOADED_AT_ONCE):
                matrix.add(rows)
            since = "SELECT * FROM dropped WHERE number > ? ORDER BY number"
            if rows := db.execute(since, (matrix.last_dropped,)).fetchall():
                matrix.drop(rows)
            self._loaded = self._file.signature(), matrix
        return matrix

    def _try_lock(self, held: ExitStack) -> bool:
        try:
            with self._saved.explained():
                held.enter_context(locked(self.folder / "embedding", wait=False))
        except BlockingIOError:
            return False
        return True

    def _next_batch(self, fingerprint: str, max_passages: int) -> dict[bytes, list[str]]:
        """Returns the passages of the newest texts that have no vector, by key."""
        batch: dict[bytes, list[str]] = {}
        newest = "SELECT key, passages FROM waiting ORDER BY number DESC"
        with self._file.open() as db, closing(db.execute(newest)) as rows:
            for key, text in rows if _has_model(db, fingerprint) else ():
                if max_passages <= 0:
                    break
                if key not in batch:
                    batch[key] = text.split("\n")
                    max_passages -= len(batch[key])
        return batch

    def _save(self, fingerprint: str, made: dict[bytes, bytes]) -> int:
        count = 0
        with self._file.open() as db:
            for key, data in made.items() if _has_model(db, fingerprint) else ():
                waiting = db.execute("SELECT id, filters FROM waiting WHERE key = ?", (key,))
                if documents := waiting.fetchall():  # or else it was erased meanwhile
                    db.execute("DELETE FROM waiting WHERE key = ?", (key,))
                    added = db.execute("INSERT INTO vectors VALUES (NULL, ?, ?)", (key, data))
                    number = added.lastrowid or 0
                    for id_, filters in documents:
                        _make_ready(db, id_, filters, number)
                    count += len(documents)
                    if number % TIDY_EVERY == 0:
                        _tidy(db)
        return count


def nearest(
    indexes: Sequence[VectorIndex],
    query: NDArray[np.float32],
    *,
    limit: int,
    require: Sequence[Sequence[str]] = (),
    accept: Callable[[str], bool] | None = None,
    floor: float = FLOOR,
) -> list[Hit]:
    """Finds the documents closest to a unit vector, by cosine and then id, down to `floor`.

    A hit has a filter from each group of `require`, and passes `accept`, which is asked once an id.
    """
    hits: list[Hit] = []
    seen = set()
    runs = (index.matrix().ranked(query, require, floor) for index in indexes)
    for score, name in merge(*runs) if limit > 0 else ():
        if name not in seen:
            seen.add(name)
            if accept is None or accept(name):
                hits.append(Hit(name, -score))
                if len(hits) == limit:
                    break
    return hits


def _apply(db: sqlite3.Connection, changes: IndexChanges, *, afresh: bool) -> None:
    def remove(id_: str) -> None:
        db.execute("DELETE FROM ready WHERE id = ?", (id_,))
        db.execute("DELETE FROM waiting WHERE id = ?", (id_,))

    if afresh := afresh or changes.reset:
        db.execute("DELETE FROM ready")
        db.execute("DELETE FROM waiting")
    for id_ in changes.removed:
        remove(id_)
    for document in changes.documents:
        remove(document.id)
        if text := "\n".join(passages(document)):
            key = hashlib.blake2b(text.encode(), digest_size=16).digest()
            filters = json.dumps(document.filters)
            known = db.execute("SELECT number FROM vectors WHERE key = ?", (key,)).fetchone()
            if known:
                _make_ready(db, document.id, filters, *known)
            else:
                row = document.id, filters, key, text
                db.execute("INSERT INTO waiting VALUES (NULL, ?, ?, ?, ?)", row)
    if afresh or (db.execute("SELECT max(number) FROM dropped").fetchone()[0] or 0) > MAX_DROPPED:
        _new_epoch(db)
    db.execute("UPDATE state SET cursor = ?", (changes.cursor,))


def _make_ready(db: sqlite3.Connection, id_: str, filters: str, vector: int) -> None:
    db.execute("INSERT INTO ready VALUES (NULL, ?, ?, ?)", (id_, filters, vector))


def _has_model(db: sqlite3.Connection, fingerprint: str) -> bool:
    """Says whether the index is still for this model. Another process may have switched it."""
    return bool(db.execute("SELECT 1 FROM state WHERE model = ?", (fingerprint,)).fetchall())


def _new_epoch(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM dropped")
    db.execute("UPDATE state SET epoch = randomblob(8)")


def _tidy(db: sqlite3.Connection) -> None:
    """Delete the oldest of the vectors that no document has, once there are too many."""
    [(vectors, documents)] = db.execute(
        "SELECT (SELECT count(*) FROM vectors), "
        "(SELECT count(*) FROM ready) + (SELECT count(*) FROM waiting)"
    )
    if (excess := vectors - documents - max(SPARE_VECTORS, documents)) > 0:
        oldest = f"{_UNUSED} ORDER BY number LIMIT ?"
        db.execute(f"DELETE FROM vectors WHERE number IN ({oldest})", (excess,))
