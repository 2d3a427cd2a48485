"""How much address space to map for an LMDB file, which cannot grow beyond its map."""

from __future__ import annotations

import mmap
import sys

MAP_SIZE = 32 << 30  # address space, not disk
_UNLIMITED = 4 * MAP_SIZE
_MIN_ROOM = 1 << 20


def is_limited() -> bool:
    """Whether full-size maps would use this process's address space up, as under `ulimit -v`."""
    return not _can_map(_UNLIMITED)


def map_size(used: int, *, write: bool) -> int:
    """Returns the map size for a file of `used` bytes, with a share of the free address space.

    A reader's share is for what other processes write while it reads.
    """
    free = _UNLIMITED
    while free > _MIN_ROOM and not _can_map(free):
        free //= 2
    return min(MAP_SIZE, used + free // (4 if write else 16)) if free < _UNLIMITED else MAP_SIZE


def _can_map(size: int) -> bool:
    if sys.platform != "win32":  # which has no such limit, and would commit the memory
        try:
            mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=0).close()
        except OSError:
            return False
    return True
