"""The sign bits of an index's vectors, in memory: a quick first guess at which are nearest."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from memsync.search.model import DIMENSIONS

WIDTH = DIMENSIONS // 8
_NOWHERE = DIMENSIONS + 1  # farther than any vector can be
_BLOCK = 8192  # passages at a time, so that the work stays in the processor's cache


class Signs:
    """A column for each passage. Documents come in the order of their numbers."""

    def __init__(self, epoch: bytes) -> None:
        self.epoch = epoch
        self.last_added = self.last_dropped = 0
        self._bits = np.empty((WIDTH // 8, 0), np.uint64)
        self._numbers = np.empty(0, np.int64)
        self._sets = np.empty(0, np.int32)
        self._dropped = np.empty(0, np.int64)  # columns
        # Most documents share their set of filters with many others, so each set is tested once.
        self._codes: dict[str, int] = {}
        self._holders: dict[str, list[int]] = {}

    def add(self, rows: Iterable[tuple[int, str, bytes]]) -> None:
        """Each row is a document's number, its filters as JSON, and its passages' signs."""
        numbers, sets, bits = [], [], bytearray()
        for number, filters, signs in rows:
            count = len(signs) // WIDTH
            numbers += [number] * count
            sets += [self._codes.get(filters) or self._new_code(filters)] * count
            bits += signs
        if numbers:
            columns = np.frombuffer(bits, np.uint64).reshape(len(numbers), WIDTH // 8).T
            self._bits = np.ascontiguousarray(np.concatenate((self._bits, columns), axis=1))
            self._numbers = np.concatenate((self._numbers, numbers))
            self._sets = np.concatenate((self._sets, np.array(sets, np.int32)))
            self.last_added = numbers[-1]

    def drop(self, rows: Sequence[tuple[int, int]]) -> None:
        """Each row is a removal's own number and the document's."""
        if rows:
            columns = np.flatnonzero(np.isin(self._numbers, [number for _, number in rows]))
            self._dropped = np.concatenate((self._dropped, columns))
            self.last_dropped = rows[-1][0]

    def shortlist(
        self, signs: bytes, size: int, require: Sequence[Sequence[str]]
    ) -> tuple[list[int], bool]:
        """The documents with the `size` closest passages, and whether there are no others.

        A tie is taken whole, so that the answer does not depend on the order of arrival.
        """
        distances = np.zeros(len(self._numbers), np.uint16)
        for start in range(0, len(distances), _BLOCK):
            block = self._bits[:, start : start + _BLOCK] ^ np.frombuffer(signs, np.uint64)[:, None]
            np.bitwise_count(block).sum(0, np.uint16, distances[start : start + _BLOCK])
        distances[self._dropped] = _NOWHERE
        if require:
            distances[~self._allowed(require)[self._sets]] = _NOWHERE
        reach = DIMENSIONS
        if size <= len(distances):
            reach = min(reach, np.partition(distances, size - 1)[size - 1])
        near = self._numbers[distances <= reach].tolist()
        return list(dict.fromkeys(near)), len(near) == np.count_nonzero(distances < _NOWHERE)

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


def similarities(documents: Sequence[bytes], query: NDArray[np.float32]) -> list[float]:
    """The cosine of each document's closest passage, given their packed vectors."""
    if not documents:
        return []
    vectors = np.frombuffer(b"".join(documents), np.int8).reshape(-1, DIMENSIONS).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1)
    cosines = np.einsum("ij,j->i", vectors, query) / lengths
    starts = np.cumsum([0, *map(len, documents[:-1])]) // DIMENSIONS
    best: list[float] = np.maximum.reduceat(cosines, starts).astype(float).round(4).tolist()
    return best
