"""Which files the index holds, in columns that load without a step of Python for each file."""

from __future__ import annotations

import marshal
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress, count
from operator import attrgetter
from typing import TypeVar

from memsync.code.postings import SLOTS
from memsync.code.records import File

T = TypeVar("T")

_LOOK = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino")  # as a signature has them
_PLAIN = 2  # the last version of marshal in which equal values give equal bytes


def columns_of(files: Sequence[File]) -> bytes:
    """One shard's part of the roster. The files come in the order of their numbers."""
    paths, units = [""] * SLOTS, [0] * SLOTS
    for file in files:
        paths[file.number % SLOTS] = file.path
        units[file.number % SLOTS] = 0 if file.skipped else file.symbols + 1
    looks = marshal.dumps([file.signature for file in files], _PLAIN)
    return marshal.dumps(("\0".join(paths), units, looks))


class Roster:
    def __init__(self, shards: Iterable[bytes], earlier: Roster | None = None) -> None:
        self._names: list[str] = []
        self.units: list[int] = []  # by number: the symbols and the rest; 0 if it is not indexed
        self._looks: list[bytes] = []
        for names, units, looks in map(marshal.loads, shards):
            self._names.append(names)
            self.units += units
            self._looks.append(looks)
        self.paths: list[str]  # by number; "" where there is no file
        self.numbers: dict[str, int]  # of the skipped files too
        if earlier and earlier._names == self._names:
            self.paths, self.numbers = earlier.paths, earlier.numbers
        else:
            self.paths = "\0".join(self._names).split("\0") if self._names else []
            self.numbers = dict(zip(self.paths, count()))
            self.numbers.pop("", None)
        self.shards = range(len(self._looks))
        self.total_indexed = len(self.units) - self.units.count(0)

    @cached_property
    def indexed(self) -> list[str]:
        return sorted(compress(self.paths, self.units))

    def has(self, path: str) -> bool:
        """Whether it is indexed."""
        return path in self.numbers and self.units[self.numbers[path]] > 0

    def symbols(self, path: str) -> int:
        return self.units[self.numbers[path]] - 1

    def is_untouched(self, shard: int, prefix: str) -> bool:
        """Whether the signatures of all its files surely hold. With a link in it, it never is."""
        paths = filter(None, self.paths[shard * SLOTS : (shard + 1) * SLOTS])
        with suppress(OSError, ValueError):
            looks = [*map(_LOOK, map(os.lstat, map(prefix.__add__, paths)))]
            return marshal.dumps(looks, _PLAIN) == self._looks[shard]
        return False


class ByPath(Mapping[str, T]):
    """Something of each indexed file, in the order of their paths, read when it is asked for."""

    def __init__(self, roster: Roster, read: Callable[[int], T]) -> None:
        self._roster, self._read = roster, read

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str) and self._roster.has(path)

    def __getitem__(self, path: str) -> T:
        if not self._roster.has(path):
            raise KeyError(path)
        return self._read(self._roster.numbers[path])

    def __iter__(self) -> Iterator[str]:
        return iter(self._roster.indexed)

    def __len__(self) -> int:
        return self._roster.total_indexed
