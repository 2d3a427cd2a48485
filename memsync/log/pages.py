"""Reads the rows of a damaged LMDB file from its bytes, since LMDB itself may crash on them.

The layout is that of LMDB 0.9 on a 64-bit machine: `MDB_page`, `MDB_node` and `MDB_meta` in mdb.c.
"""

from __future__ import annotations

import mmap
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_PAGE = struct.Struct("=Q2xHH2x")  # its number, its kind, and where the offsets of its nodes end
_NODE = struct.Struct("=HHHH")  # a value's size and flags or a child's number, then the key's size
_META = struct.Struct("=16xI20xI36xQ4xH34xQQQ")
_MAGIC, _NO_PAGE = 0xBEEFC0DE, 2**64 - 1
_BRANCH, _LEAF, _ON_OVERFLOW_PAGES = 1, 2, 1
_PAGE_SIZES = [1 << power for power in range(12, 16)]


class _Meta(NamedTuple):
    magic: int
    page_size: int
    free_root: int
    flags: int  # we set none, and each would change how keys are stored
    root: int
    last_page: int
    commit: int


class Pages:
    """A damaged file's content. `rows` are those of the latest commit that is found, in order.

    `is_latest` is false if there may have been a later one, whose pages then count as free.
    """

    def __init__(self, data: bytes) -> None:
        self.data = data
        metas = [meta for size in _PAGE_SIZES for meta in _metas(data, size)]
        self._size = metas[0].page_size if metas else min(mmap.PAGESIZE, _PAGE_SIZES[-1])
        self.is_latest = _are_in_step(metas)
        self._visited: set[int] = set()
        self._is_whole = True
        latest = max(metas, key=lambda meta: meta.commit, default=None)
        self.rows = dict(sorted(self._rows_of(latest).items())) if latest else {}

    def every_row(self) -> Iterator[tuple[bytes, bytes]]:
        """Yields the rows of every page, including what was deleted or never committed."""
        for number in range(len(self.data) // self._size):
            yield from self._leaf(number)

    def _rows_of(self, meta: _Meta) -> dict[bytes, bytes]:
        free: set[int] = set()
        for _, listed in self._tree(meta.free_root):
            free.update(memoryview(listed[8 : len(listed) // 8 * 8]).cast("Q"))
        knows_free, self._is_whole = self._is_whole, True
        self._visited |= free
        rows = dict(self._tree(meta.root))
        # A page that is neither reached nor free hung under a lost branch, or a lost commit.
        if knows_free and not (self._is_whole and self.is_latest):
            count = len(self.data) // self._size
            for number in range(min(meta.last_page + 1, count) if self.is_latest else count):
                for key, value in () if number in self._visited else self._leaf(number):
                    rows.setdefault(key, value)
        return rows

    def _tree(self, root: int) -> Iterator[tuple[bytes, bytes]]:
        waiting = [] if root == _NO_PAGE else [root]
        while waiting:
            number = waiting.pop()
            is_new = number not in self._visited
            self._visited.add(number)
            branch = self._nodes(number, _BRANCH) if is_new else []
            leaf = list(self._leaf(number)) if is_new else []
            self._is_whole &= bool(branch or leaf)
            waiting += (low | high << 16 | top << 32 for _, (low, high, top, _) in branch)
            yield from leaf

    def _leaf(self, number: int) -> Iterator[tuple[bytes, bytes]]:
        for start, (low, high, flags, key_size) in self._nodes(number, _LEAF):
            key, size, at = self.data[start : start + key_size], low | high << 16, start + key_size
            if flags & _ON_OVERFLOW_PAGES:
                at = int.from_bytes(self.data[at : at + 8], sys.byteorder) * self._size + _PAGE.size
            elif at + size > (number + 1) * self._size:
                continue
            yield key, self.data[at : at + size]

    def _nodes(self, number: int, kind: int) -> list[tuple[int, tuple[int, ...]]]:
        """Returns where each node's key starts, and its fields, if the page is of that kind."""
        start = number * self._size
        page = self.data[start : start + self._size]
        if len(page) < self._size or (header := _PAGE.unpack_from(page))[:2] != (number, kind):
            return []
        offsets = memoryview(page[_PAGE.size : header[2] // 2 * 2]).cast("H")
        return [
            (start + offset + _NODE.size, _NODE.unpack_from(page, offset))
            for offset in offsets
            if header[2] <= offset <= self._size - _NODE.size
        ]


def _metas(data: bytes, page_size: int) -> Iterator[_Meta]:
    for start in (0, page_size):
        with suppress(struct.error):
            meta = _Meta._make(_META.unpack_from(data, start))
            if (meta.magic, meta.page_size) == (_MAGIC, page_size):
                yield meta


def _are_in_step(metas: list[_Meta]) -> bool:
    """Commits take turns on the two meta pages, and LMDB opens the one with the higher number."""
    return len(metas) == 2 and abs(metas[0].commit - metas[1].commit) <= 1


def has_sound_meta_pages(path: Path) -> bool:
    """Checks that the meta pages are in step and have no flags, which `lmdb.verify` does not."""
    with path.open("rb") as file:
        data = file.read(2 * _PAGE_SIZES[-1])
    metas = [meta for size in _PAGE_SIZES for meta in _metas(data, size)]
    return _are_in_step(metas) and not any(meta.flags for meta in metas)


def readable_bytes(path: Path) -> bytes:
    """Returns a file's bytes, with zeros for the blocks that the disk can no longer read."""
    with path.open("rb", buffering=0) as file:
        with suppress(OSError):
            return file.readall()
        data, block = bytearray(path.stat().st_size), _PAGE_SIZES[0]
        for start in range(0, len(data), block):
            with suppress(OSError):
                file.seek(start)
                file.readinto(memoryview(data)[start : start + block])
        return bytes(data)
