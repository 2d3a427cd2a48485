"""Transactions and tables. A table is the keys under one prefix of the store's one database."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import lmdb

from memsync.log.codec import pack, unpack

Rows = Iterable[tuple[bytes, bytes]]


class Table:
    """The keys under one prefix, inside one transaction."""

    __slots__ = ("_prefix", "_txn")

    def __init__(self, txn: lmdb.Transaction[bytes], prefix: bytes) -> None:
        self._txn = txn
        self._prefix = prefix

    def get(self, key: bytes) -> bytes | None:
        return self._txn.get(self._prefix + key)

    def put(self, key: bytes, value: bytes = b"") -> None:
        self._txn.put(self._prefix + key, value)

    def put_all(self, items: Iterable[tuple[bytes, bytes]]) -> None:
        self._txn.cursor().putmulti((self._prefix + key, value) for key, value in items)

    def delete(self, key: bytes) -> None:
        self._txn.delete(self._prefix + key)

    def load(self, key: bytes, default: Any = None) -> Any:
        value = self._txn.get(self._prefix + key)
        return default if value is None else unpack(value)

    def save(self, key: bytes, value: object) -> None:
        self._txn.put(self._prefix + key, pack(value))

    def items(self, under: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Yields in order the rows whose keys begin with `under`, without it, from `start` on."""
        prefix = self._prefix + under
        cursor = self._txn.cursor()
        if cursor.set_range(prefix + start):
            for key, value in cursor:
                if not key.startswith(prefix):
                    return
                yield key[len(prefix) :], value

    def clear(self) -> None:
        cursor = self._txn.cursor()
        if cursor.set_range(self._prefix):
            while cursor.key().startswith(self._prefix) and cursor.delete():
                pass


class Txn:
    """A transaction: one consistent snapshot of a store."""

    __slots__ = ("_txn", "memo", "writable")
    is_in_memory = False  # if so, it may differ from the disk: save nothing derived from it

    def __init__(self, txn: lmdb.Transaction[bytes], memo: dict[Any, Any], writable: bool) -> None:
        self._txn = txn
        self.writable = writable
        # A cache that outlives the transaction, which may abort: store each value with its stamp.
        self.memo = memo

    def table(self, prefix: bytes) -> Table:
        return Table(self._txn, prefix)
