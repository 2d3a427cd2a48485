"""An index at one cursor: tantivy's segments, under a short tail of newer changes.

A commit to tantivy costs several disk flushes and leaves one more segment to open, so single
changes wait in the tail. One small file holds the cursor, the tail and the name of the segments'
folder. Replacing that file is the only step that changes the index.
"""

from __future__ import annotations

import marshal
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, islice, repeat
from operator import contains
from pathlib import Path
from typing import TYPE_CHECKING

from memsync.search.scoring import Row
from memsync.system.caches import checked_body, with_checksum

if TYPE_CHECKING:
    from memsync.search.segments import Segments

FORMAT = b"memsync text 4"

Tail = dict[str, Row | None]  # None stands for a removal
_Stamps = dict[str, tuple[int, int]]  # the size and time of each segment file


def encode(cursor: str, base: Path | None, tail: Tail) -> bytes:
    # marshal needs no import and loads fastest. The checksum keeps damaged bytes from it.
    """Returns the content of a state file."""
    body = marshal.dumps((cursor, base.name if base else None, _stamps(base), tail), 4)
    return with_checksum(body, FORMAT)


def _stamps(base: Path | None) -> _Stamps:
    """Records each file's size and time, to notice a change without reading it."""
    if not base:
        return {}
    with os.scandir(base) as files:
        # On Windows a listing's own sizes and times may be stale, above all for a linked file.
        stats = {file.name: os.stat(file) for file in files if not file.name.endswith(".lock")}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}


def is_damage(error: BaseException) -> bool:
    """Says whether unreadable files explain an error. A Rust panic's class cannot be imported."""
    return isinstance(error, OSError | ValueError) or type(error).__name__ == "PanicException"


def decode(folder: Path, data: bytes) -> Snapshot:
    """Opens the snapshot that a state file describes. It fails if the segments are damaged."""
    cursor, name, stamps, tail = marshal.loads(checked_body(data, FORMAT))
    base, segments = folder / name if name else None, None
    _check(base, stamps)
    if base:
        from memsync.search.segments import (  # noqa: PLC0415 (tantivy is heavy)
            Segments,
            open_searcher,
        )

        segments = Segments(open_searcher(base), tail)
    return Snapshot(data, cursor, tail, base, stamps, segments)


def _check(base: Path | None, stamps: _Stamps) -> None:
    for name, stamp in stamps.items():
        found = os.stat(f"{base}{os.sep}{name}")
        if (found.st_size, found.st_mtime_ns) != stamp:
            raise ValueError("the segments are not as they were written")


class Snapshot:
    """An index at one cursor. It never changes, and still answers after its files are gone."""

    def __init__(
        self,
        data: bytes,
        cursor: str,
        tail: Tail,
        base: Path | None,
        stamps: _Stamps,
        segments: Segments | None,
    ) -> None:
        self.data, self.cursor, self.tail, self.base = data, cursor, tail, base
        self._stamps, self._segments = stamps, segments
        self._rows = {name: row for name, row in tail.items() if row}
        self._impacts = [row[0] for row in self._rows.values()]
        self.total = len(self._rows) + (segments.total if segments else 0)

    def with_changes(self, cursor: str, rows: Tail) -> Snapshot:
        """Returns a copy with `rows` laid over it, in memory only."""
        tail = self.tail | rows
        segments = self._segments.hiding(tail) if self._segments else None
        return Snapshot(self.data, cursor, tail, self.base, self._stamps, segments)

    def check(self) -> None:
        """Raises an error if a segment file was changed or deleted."""
        _check(self.base, self._stamps)

    def holders(self, term: str) -> int:
        """Counts the documents that have a term."""
        recent = sum(map(contains, self._impacts, repeat(term)))
        return recent + (self._segments.holders(term) if self._segments else 0)

    def known(self, terms: set[str]) -> set[str]:
        """Returns those of `terms` that some document has."""
        found = {term for impacts in self._impacts for term in impacts if term in terms}
        return found.union(filter(self._segments.holders, terms)) if self._segments else found

    def scored(
        self, rarities: Mapping[str, int], require: Sequence[Sequence[str]]
    ) -> Iterator[Iterator[tuple[int, str]]]:
        """Yields sorted runs of (-score, id): one from the tail and one from the segments."""
        scores: dict[str, int] = {}
        for term, rarity in rarities.items():
            holding = map(contains, self._impacts, repeat(term))
            for name, (impacts, _, _) in compress(self._rows.items(), holding):
                scores[name] = scores.get(name, 0) + rarity * impacts[term]
        for group in map(set, require):
            scores = {n: s for n, s in scores.items() if not group.isdisjoint(self._rows[n][2])}
        if scores:
            yield iter(sorted([(-score, name) for name, score in scores.items()]))
        if self._segments:
            yield self._segments.scored(rarities, require)

    def overlapping(
        self, terms: set[str], least: int, sizes: range
    ) -> Iterator[Iterator[tuple[int, str, int]]]:
        """Yields sorted runs of (-shared terms, id, size), for texts sharing `least` or more."""
        recent = []
        for name, (impacts, size, _) in self._rows.items():
            if (
                size in sizes
                and (shared := len(terms.intersection(islice(impacts, size)))) >= least
            ):
                recent.append((-shared, name, size))
        yield iter(sorted(recent))
        if self._segments:
            yield self._segments.overlapping(terms, least, sizes)
