"""Noticing that stored bytes have changed. LMDB keeps no checksums of its own."""

from collections.abc import Iterator
from typing import Any
from zlib import crc32

from memsync.errors import MemsyncError
from memsync.log.codec import Malformed, pack, unpack
from memsync.log.tables import Txn

REPAIR = "run `memsync doctor --repair`"


def damaged(cause: str) -> MemsyncError:
    """Not a `Malformed`, which callers take to mean that a record's author wrote it so."""
    return MemsyncError("damaged_store", f"the store is damaged: {cause}", REPAIR)


def checked(key: bytes, stored: bytes) -> bytes:
    """The value of a `CheckedTable`'s row, given its whole key."""
    value = stored[:-4]
    if crc32(value, crc32(key)).to_bytes(4) != stored[-4:]:
        raise Malformed("a row fails its checksum")
    return value


class CheckedTable:
    """A table whose values end in a checksum of their key and content, checked on every read."""

    __slots__ = ("_table", "prefix")

    def __init__(self, txn: Txn, prefix: bytes) -> None:
        self._table, self.prefix = txn.table(prefix), prefix

    def holds(self, key: bytes, value: bytes) -> bool:
        """Whether the row has that value. One that is damaged, or has no checksum, does not."""
        return self._table.get(key) == self._stored(key, value)

    def get(self, key: bytes) -> bytes | None:
        stored = self._table.get(key)
        return None if stored is None else checked(self.prefix + key, stored)

    def put(self, key: bytes, value: bytes = b"") -> None:
        self._table.put(key, self._stored(key, value))

    def delete(self, key: bytes) -> None:
        self._table.delete(key)

    def load(self, key: bytes, default: Any = None) -> Any:
        value = self.get(key)
        return default if value is None else unpack(value)

    def save(self, key: bytes, value: object) -> None:
        self.put(key, pack(value))

    def items(self, under: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        prefix = self.prefix + under
        for key, stored in self._table.items(under, start):
            yield key, checked(prefix + key, stored)

    def clear(self) -> None:
        self._table.clear()

    def _stored(self, key: bytes, value: bytes) -> bytes:
        return value + crc32(value, crc32(self.prefix + key)).to_bytes(4)
