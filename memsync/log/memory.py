"""A store's rows in this process's memory, for a reader that may not write to the store."""

from __future__ import annotations

import _thread
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from heapq import merge
from typing import Any

from memsync.log.tables import Table, Txn

_MAX_RECENT_KEYS = 4096  # each scan sorts them, so beyond this they join the main list


class MemoryStore:
    """Has a `Store`'s transactions and saves nothing. `rows` come in the order of their keys."""

    def __init__(self, rows: dict[bytes, bytes | None] | None = None) -> None:
        self._rows = _SortedRows(rows or {}, list(rows or ()))
        self._memo: dict[Any, Any] = {}
        self._write_lock = _thread.allocate_lock()

    def copy(self) -> MemoryStore:
        other = MemoryStore()
        other._rows = self._rows  # a write replaces them, and never changes them
        return other

    @contextmanager
    def read(self) -> Iterator[Txn]:
        yield _MemoryTxn(self._rows, self._memo, False)

    @contextmanager
    def write(self) -> Iterator[Txn]:
        """Readers that began earlier see none of it, and it is undone if the block raises."""
        with self._write_lock:
            rows = _SortedRows(self._rows.values.copy(), self._rows.keys)
            yield _MemoryTxn(rows, self._memo, True)
            rows.settle()
            self._rows = rows


class _SortedRows:
    """A deleted key keeps its place, with the value None. `keys` is replaced, never changed."""

    def __init__(self, values: dict[bytes, bytes | None], keys: list[bytes]) -> None:
        self.values, self.keys = values, keys
        self._recent: list[bytes] = []

    def get(self, key: bytes) -> bytes | None:
        return self.values.get(key)

    def put(self, key: bytes, value: bytes) -> None:
        if key not in self.values:
            self._recent.append(key)
        self.values[key] = value

    def delete(self, key: bytes) -> None:
        if key in self.values:
            self.values[key] = None

    def settle(self) -> None:
        if self._recent:
            self.keys, self._recent = sorted(self.keys + self._recent), []

    def keys_from(self, start: bytes) -> Iterable[bytes]:
        if len(self._recent) > _MAX_RECENT_KEYS:
            self.settle()
        keys, recent = self.keys, self._recent
        later = map(keys.__getitem__, range(bisect_left(keys, start), len(keys)))
        recent.sort()
        return merge(later, recent[bisect_left(recent, start) :]) if recent else later


class _MemoryTable(Table):
    __slots__ = ()
    _txn: _SortedRows  # type: ignore[assignment]

    def put_all(self, items: Iterable[tuple[bytes, bytes]]) -> None:
        for key, value in items:
            self.put(key, value)

    def items(self, under: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        prefix = self._prefix + under
        for key in self._txn.keys_from(prefix + start):
            if not key.startswith(prefix):
                return
            if (value := self._txn.get(key)) is not None:
                yield key[len(prefix) :], value

    def clear(self) -> None:
        for key, _ in self.items():
            self.delete(key)


class _MemoryTxn(Txn):
    __slots__ = ()
    is_in_memory = True

    def __init__(self, rows: Any, memo: dict[Any, Any], writable: bool) -> None:
        super().__init__(rows, memo, writable)

    def table(self, prefix: bytes) -> Table:
        return _MemoryTable(self._txn, prefix)
