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

from memsync.search.scoring import Row
from memsync.system.caches import sealed, unsealed

FORMAT = b"memsync text 3"

Tail = dict[str, Row | None]  # None stands for a removal


def encode(cursor: str, base: Path | None, tail: Tail) -> bytes:
    # marshal needs no import and loads fastest. The checksum keeps damaged bytes from it.
    body = marshal.dumps((cursor, base.name if base else None, _stamps(base), tail), 4)
    return sealed(body, FORMAT)


def _stamps(base: Path | None) -> dict[str, tuple[int, int]]:
    """Enough to notice a file that was lost or written to, without reading it."""
    if not base:
        return {}
    with os.scandir(base) as files:
        # On Windows a listing's own sizes and times may be stale, above all for a linked file.
        stats = {file.name: os.stat(file) for file in files if not file.name.endswith(".lock")}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}


def is_damage(error: BaseException) -> bool:
    """Whether unreadable files explain an error. A Rust panic's class cannot be imported."""
    return isinstance(error, OSError | ValueError) or type(error).__name__ == "PanicException"


class Snapshot:
    """Never changes, and still answers after its files are gone."""

    def __init__(self, folder: Path, data: bytes) -> None:
        self.data = data
        cursor, name, self._stamps, tail = marshal.loads(unsealed(data, FORMAT))
        self.base: Path | None = folder / name if name else None
        self._searcher = None
        self.check()
        if self.base:
            from memsync.search.segments import open_searcher

            self._searcher = open_searcher(self.base)
        self._set_tail(cursor, tail)

    def with_changes(self, cursor: str, rows: Tail) -> Snapshot:
        """The same with `rows` laid over it, in memory only."""
        from copy import copy

        changed = copy(self)
        changed._set_tail(cursor, self.tail | rows)
        return changed

    def _set_tail(self, cursor: str, tail: Tail) -> None:
        self.cursor, self.tail = cursor, tail
        self._rows = {name: row for name, row in tail.items() if row}
        self._impacts = [row[0] for row in self._rows.values()]
        self._segments = None
        if self._searcher:
            from memsync.search.segments import Segments

            self._segments = Segments(self._searcher, tail)
        self.total = len(self._rows) + (self._segments.total if self._segments else 0)

    def check(self) -> None:
        folder = f"{self.base}{os.sep}"
        for name, stamp in self._stamps.items():
            found = os.stat(folder + name)
            if (found.st_size, found.st_mtime_ns) != stamp:
                raise ValueError("the segments are not as they were written")

    def holders(self, term: str) -> int:
        """How many documents have the term."""
        recent = sum(map(contains, self._impacts, repeat(term)))
        return recent + (self._segments.holders(term) if self._segments else 0)

    def known(self, terms: set[str]) -> set[str]:
        """Those of many terms that some document has."""
        found = {term for impacts in self._impacts for term in impacts if term in terms}
        return found.union(filter(self._segments.holders, terms)) if self._segments else found

    def scored(
        self, rarities: Mapping[str, int], require: Sequence[Sequence[str]]
    ) -> Iterator[Iterator[tuple[int, str]]]:
        """Sorted runs of (-score, id)."""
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
        """Sorted runs of (-shared terms, id, size), for texts that share at least `least`."""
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
