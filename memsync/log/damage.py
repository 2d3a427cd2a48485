"""Detects that stored bytes have changed, since LMDB keeps no checksums of its own."""

from collections.abc import Iterator
from typing import Any
from zlib import crc32

from memsync.errors import MemsyncError
from memsync.log.codec import Malformed, pack, unpack
from memsync.log.tables import Txn

REPAIR = "run `memsync doctor --repair`"
KEPT_FOLDER_PREFIX = (
    "damaged-"  # starts the name of each folder in which a repair keeps a store's old files
)


def damaged(cause: str) -> MemsyncError:
    """Returns the error for local damage. `Malformed` would blame the record's author instead."""
    return MemsyncError("damaged_store", f"the store is damaged: {cause}", REPAIR)


def bit_flips(data: bytes) -> Iterator[bytes]:
    """Yields the bytes with each bit flipped in turn, to be tried against a hash or signature."""
    trial = bytearray(data)
    for at, byte in enumerate(data):
        for bit in range(8):
            trial[at] = byte ^ 1 << bit
            yield bytes(trial)
        trial[at] = byte


def checked(key: bytes, stored: bytes) -> bytes:
    """Returns the value of a `CheckedTable`'s row, given its whole key, if the checksum holds."""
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

    def unchecked_items(self) -> Iterator[tuple[bytes, bytes, bool]]:
        """Yields each key, value and whether its checksum is right. A bad value is given whole."""
        for key, stored in self._table.items():
            is_sound = stored == self._stored(key, stored[:-4])
            yield key, stored[:-4] if is_sound else stored, is_sound

    def clear(self) -> None:
        self._table.clear()

    def _stored(self, key: bytes, value: bytes) -> bytes:
        return value + crc32(value, crc32(self.prefix + key)).to_bytes(4)
