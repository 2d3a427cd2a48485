"""The list of the index's files, stored in columns that load with no Python loop over the files."""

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

# As a signature has them.
_STAT_FIELDS = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino")
_MARSHAL_VERSION = 2  # the last version of marshal in which equal values give equal bytes


def columns_of(files: Sequence[File]) -> bytes:
    """Packs one shard's part of the list. `files` must be in the order of their numbers."""
    paths, units = [""] * SLOTS, [0] * SLOTS
    for file in files:
        paths[file.number % SLOTS] = file.path
        units[file.number % SLOTS] = 0 if file.skipped else file.symbols + 1
    stats = marshal.dumps([file.signature for file in files], _MARSHAL_VERSION)
    return marshal.dumps(("\0".join(paths), units, stats))


class FileList:
    """Every file's path, number and symbol count. A file's number is its place in `paths`."""

    def __init__(self, shards: Iterable[bytes], earlier: FileList | None = None) -> None:
        """Reuses the `earlier` list's look-up table if no file was added or removed."""
        self.packed_paths: list[str] = []
        self.units: list[int] = []  # by number: its symbols plus one, or 0 if it is not indexed
        self._stats: list[bytes] = []
        for names, units, stats in map(marshal.loads, shards):
            self.packed_paths.append(names)
            self.units += units
            self._stats.append(stats)
        self.paths: list[str]  # by number; "" where there is no file
        self.numbers: dict[str, int]  # of the skipped files too
        if earlier and earlier.packed_paths == self.packed_paths:
            self.paths, self.numbers = earlier.paths, earlier.numbers
        else:
            self.paths = "\0".join(self.packed_paths).split("\0") if self.packed_paths else []
            self.numbers = dict(zip(self.paths, count()))
            self.numbers.pop("", None)
        self.shards = range(len(self._stats))
        self.total_indexed = len(self.units) - self.units.count(0)

    @cached_property
    def indexed(self) -> list[str]:
        return sorted(compress(self.paths, self.units))

    def has(self, path: str) -> bool:
        """Tells whether a file is indexed, and not skipped."""
        return path in self.numbers and self.units[self.numbers[path]] > 0

    def symbols(self, path: str) -> int:
        """Returns how many symbols a file has."""
        return self.units[self.numbers[path]] - 1

    def is_untouched(self, shard: int, prefix: str) -> bool:
        """Tells whether no file of a shard changed on disk. With a symlink in it, it says no."""
        paths = filter(None, self.paths[shard * SLOTS : (shard + 1) * SLOTS])
        with suppress(OSError, ValueError):
            stats = [*map(_STAT_FIELDS, map(os.lstat, map(prefix.__add__, paths)))]
            return marshal.dumps(stats, _MARSHAL_VERSION) == self._stats[shard]
        return False


class ByPath(Mapping[str, T]):
    """Maps each indexed path, in sorted order, to a value that is read when it is asked for."""

    def __init__(self, file_list: FileList, read: Callable[[int], T]) -> None:
        self._file_list, self._read = file_list, read

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str) and self._file_list.has(path)

    def __getitem__(self, path: str) -> T:
        if not self._file_list.has(path):
            raise KeyError(path)
        return self._read(self._file_list.numbers[path])

    def __iter__(self) -> Iterator[str]:
        return iter(self._file_list.indexed)

    def __len__(self) -> int:
        return self._file_list.total_indexed
