"""An index's vectors in memory. Their sign bits give a quick first guess at which are nearest."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from memsync.search.model import DIMENSIONS

_WORDS = DIMENSIONS // 64
_NOWHERE = DIMENSIONS + 1  # farther than any vector can be
_BLOCK = 16_384  # passages at a time, so that the work stays in the processor's cache


class Matrix:
    """A row for each passage. Documents come in the order of their numbers."""

    def __init__(self, epoch: bytes) -> None:
        self.epoch = epoch
        self.last_added = self.last_dropped = 0
        self._lock = threading.Lock()
        self._vectors = bytearray()
        self._bits = np.empty((_WORDS, 0), np.uint64)  # on its side, which is quicker to scan
        self._owners = np.empty(0, np.int32)  # each passage's document, by its place in these:
        self._ids: list[str] = []
        self._starts = np.zeros(1, np.int64)  # its first passage; and then the end
        self._numbers = np.empty(0, np.int64)
        self._sets = np.empty(0, np.int32)
        self._dropped = np.empty(0, np.int64)  # passages
        # Most documents share their set of filters with many others, so each set is tested once.
        self._codes: dict[str, int] = {}
        self._holders: dict[str, list[int]] = {}

    def add(self, rows: Sequence[tuple[int, str, str, bytes]]) -> None:
        """Each row is a document's number, its id, its filters as JSON, and its packed vectors."""
        numbers, ids, filters, packs = zip(*rows, strict=True)
        data, counts = b"".join(packs), [len(pack) // DIMENSIONS for pack in packs]
        bits = _signs(np.frombuffer(data, np.int8).reshape(sum(counts), DIMENSIONS))
        with self._lock:
            owners = np.repeat(np.arange(len(ids), dtype=np.int32) + len(self._ids), counts)
            sets = [self._codes.get(each) or self._new_code(each) for each in filters]
            self._vectors += data
            self._bits = np.ascontiguousarray(np.concatenate((self._bits, bits.T), axis=1))
            self._owners = np.concatenate((self._owners, owners))
            self._ids += ids
            self._starts = np.concatenate((self._starts, self._starts[-1] + np.cumsum(counts)))
            self._numbers = np.concatenate((self._numbers, numbers))
            self._sets = np.concatenate((self._sets, np.array(sets, np.int32)))
            self.last_added = numbers[-1]

    def drop(self, rows: Sequence[tuple[int, int]]) -> None:
        """Each row is a removal's own number and the document's."""
        with self._lock:
            gone = np.isin(self._numbers, [number for _, number in rows])
            self._dropped = np.concatenate((self._dropped, np.flatnonzero(gone[self._owners])))
            self.last_dropped = rows[-1][0]

    def ranked(
        self, query: NDArray[np.float32], require: Sequence[Sequence[str]], floor: float, size: int
    ) -> Iterator[tuple[float, str]]:
        """(-cosine, id), in order within each of ever longer shortlists that the signs give.

        A tie is taken whole, so that the answer does not depend on the order of arrival.
        """
        with self._lock:
            distances, owners = self._distances(query, require), self._owners
        seen = owners[:0]
        while True:
            reach = DIMENSIONS
            if size <= len(distances):
                reach = min(reach, int(np.partition(distances, size - 1)[size - 1]))
            passages = np.flatnonzero(distances <= reach)
            listed = np.unique(owners[passages])
            fresh = np.setdiff1d(listed, seen, assume_unique=True) if len(seen) else listed
            cosines = self._cosines(fresh, query)
            near = np.argsort(-cosines)[: np.count_nonzero(cosines >= floor)]
            pairs = zip(cosines[near].tolist(), fresh[near].tolist(), strict=True)
            for _, tie in groupby(pairs, itemgetter(0)):
                yield from sorted([(-cosine, self._ids[at]) for cosine, at in tie])
            if 2 * len(near) < len(fresh):  # the rest are likely under the floor too
                return
            if len(passages) == np.count_nonzero(distances < _NOWHERE):
                return
            seen, size = listed, size * 8

    def _distances(
        self, query: NDArray[np.float32], require: Sequence[Sequence[str]]
    ) -> NDArray[np.uint16]:
        signs = _signs(np.frombuffer(packed(query[None]), np.int8)[None]).T
        distances = np.empty(len(self._owners), np.uint16)
        for start in range(0, len(distances), _BLOCK):
            counts = np.bitwise_count(self._bits[:, start : start + _BLOCK] ^ signs)
            halves = counts[:2] + counts[2:4] + counts[4:]  # each still fits a byte
            np.add(halves[0], halves[1], out=distances[start : start + _BLOCK], dtype=np.uint16)
        distances[self._dropped] = _NOWHERE
        if require:
            distances[~self._allowed(require)[self._sets][self._owners]] = _NOWHERE
        return distances

    def _cosines(
        self, documents: NDArray[np.int32], query: NDArray[np.float32]
    ) -> NDArray[np.float64]:
        """That of each one's closest passage."""
        firsts = self._starts[documents]
        counts = self._starts[documents + 1] - firsts
        places = np.cumsum(counts) - counts
        passages = np.repeat(firsts - places, counts) + np.arange(counts.sum())
        with self._lock:  # the bytes cannot grow while an array looks at them
            rows = np.frombuffer(self._vectors, np.int8).reshape(-1, DIMENSIONS)
            vectors = rows.take(passages, axis=0).astype(np.float32)
            del rows
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1)
        cosines = np.einsum("ij,j->i", vectors, query) / lengths
        return np.maximum.reduceat(cosines, places).astype(float).round(4)

    def _allowed(self, require: Sequence[Sequence[str]]) -> NDArray[np.bool_]:
        allowed = np.ones(len(self._codes) + 1, np.bool_)
        for group in require:
            has_one = np.zeros_like(allowed)
            for value in group:
                has_one[self._holders.get(value, [])] = True
            allowed &= has_one
        return allowed

    def _new_code(self, filters: str) -> int:
        code = self._codes[filters] = len(self._codes) + 1
        for value in json.loads(filters):
            self._holders.setdefault(value, []).append(code)
        return code


def packed(vectors: NDArray[np.float32]) -> bytes:
    """A byte for each dimension. Only the direction matters, so no scale is kept."""
    largest = np.abs(vectors).max(axis=1, keepdims=True).clip(1e-12)
    data: bytes = np.rint(vectors * (127 / largest)).astype(np.int8).tobytes()
    return data


def _signs(vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
    return np.packbits(vectors < 0, axis=1).view(np.uint64)
