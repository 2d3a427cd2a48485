"""What this machine has read, in a store of its own: never synced, and in no writer's way."""

from __future__ import annotations

import time
from pathlib import Path

from memsync.log.store import Store

_DAYS = b"d"


class Usage:
    def __init__(self, store_folder: Path) -> None:
        self._store = Store(store_folder / "usage", create=True)

    def note_packet(self, compiled: int, saved: int) -> None:
        with self._store.write() as txn:
            days, day = txn.table(_DAYS), _today()
            before = days.load(day, (0, 0, 0))
            days.save(day, (before[0] + 1, before[1] + compiled, before[2] + saved))

    def totals(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Packets, tokens compiled and tokens saved: today by the local clock, and ever."""
        with self._store.read() as txn:
            days = txn.table(_DAYS)
            rows = [(0, 0, 0), *(days.load(day) for day, _ in days.items())]
            return days.load(_today(), rows[0]), tuple(map(sum, zip(*rows, strict=True)))


def _today() -> bytes:
    return time.strftime("%Y-%m-%d").encode()
