"""The index as one transaction sees it: its tables, and reading them. `catchup` fills them."""

from __future__ import annotations

import marshal
from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

from memsync.code import records
from memsync.code.facts import Facts, Symbol
from memsync.code.postings import DEFINES, SLOT_SHIFT, SLOTS, USES, exact, words
from memsync.code.records import File
from memsync.code.sources import Unfit, read_source
from memsync.log.tables import Txn

_PATH = attrgetter("path")


class Damaged(Exception):
    """The tables hold something that we did not write."""


def key_of(number: int) -> bytes:
    return number.to_bytes(4)


class CodeView:
    """A `Codebase`, and what ranking needs besides."""

    def __init__(self, root: str, txn: Txn) -> None:
        self.root = root
        self._memo = txn.memo
        self.tables = [txn.table(bytes([letter])) for letter in b"msfitp"]
        self.meta, self.shards, self.stored, self.imports, self.terms, self.posted = self.tables
        self._known: dict[str, Facts] = {}
        self._symbols: dict[str, tuple[Symbol, ...]] = {}
        self._lines: dict[str, list[str]] = {}

    @property
    def version(self) -> bytes:
        """It changes whenever a file's record does."""
        return self.meta.get(b"version") or b""

    def load(self, name: bytes, default: Any) -> Any:
        data = self.meta.get(name)
        return default if data is None else _decoded(marshal.loads, data)

    @cached_property
    def files(self) -> Mapping[str, File]:
        """By path, the skipped ones too."""
        version, files = self._memo.get("files", (None, {}))
        if version != self.version:
            shards = (_decoded(records.files_of, data) for _, data in self.shards.items())
            files = {file.path: file for shard in shards for file in shard}
            self._memo["files"] = self.version, files
        return files  # type: ignore[no-any-return]

    @cached_property
    def paths(self) -> Mapping[str, File]:
        return {file.path: file for file in sorted(self.files.values(), key=_PATH) if file.digest}

    @cached_property
    def by_number(self) -> Mapping[int, str]:
        return {file.number: path for path, file in self.files.items()}

    @cached_property
    def configs(self) -> Mapping[str, str]:
        return {path: text for path, (_, text) in self.load(b"configs", {}).items()}

    @cached_property
    def centrality(self) -> Mapping[str, float]:
        return self.load(b"centrality", {})  # type: ignore[no-any-return]

    def dependencies(self) -> Mapping[str, Sequence[str]]:
        edges, paths = self.load(b"edges", {}), self.paths
        return {path: [to for to in edges.get(path, (0, ()))[1] if to in paths] for path in paths}

    def facts(self, path: str) -> Facts | None:
        if path not in self._known:
            file = self.files.get(path)
            if file is None or file.skipped:
                return None
            key = key_of(file.number)
            found = _decoded(records.facts_of, self.stored.get(key), self.imports.get(key))
            self._known[path] = found
        return self._known[path]

    def symbols(self, path: str) -> tuple[Symbol, ...]:
        """Those of `facts`, in a fraction of the time. A file that is not indexed has none."""
        if path not in self._symbols and (file := self.paths.get(path)):
            self._symbols[path] = _decoded(records.symbols_of, self.stored.get(key_of(file.number)))
        return self._symbols.get(path, ())

    def forget(self) -> None:
        """Free the facts read so far, in a pass over many files."""
        self._known.clear()
        self._symbols.clear()

    def lines(self, path: str) -> list[str]:
        """A file's text. Empty if it changed just now, since its facts would not fit it."""
        if path not in self._lines:
            try:
                source = read_source(self.root, path)
            except Unfit:
                source = b""
            fits = records.digest_of(source) == self.files[path].digest
            self._lines[path] = source.decode().split("\n") if fits else []
        return self._lines[path]

    def postings(self, term: str) -> Iterator[tuple[int, array[int]]]:
        """The number of each shard's first file, and its postings."""
        name = term.encode(errors="replace")
        for shard in self._shards_in_use:
            if data := self.posted.get(key_of(shard) + name):
                yield shard * SLOTS, _decoded(array, "I", data)

    def defining(self, name: str) -> list[str]:
        return self._holding(exact(DEFINES, name))

    def using(self, name: str) -> list[str]:
        return self._holding(exact(USES, name))

    def mentioning(self, name: str) -> list[str]:
        return self._holding(max(words(name), key=len, default=""))

    def _holding(self, term: str) -> list[str]:
        numbers = {first + (p >> SLOT_SHIFT) for first, some in self.postings(term) for p in some}
        return sorted(_decoded(self.by_number.__getitem__, number) for number in numbers)

    @cached_property
    def _shards_in_use(self) -> list[int]:
        return sorted({number // SLOTS for number in self.by_number})


def _decoded(read: Any, *data: Any) -> Any:
    try:
        return read(*data)
    except (ValueError, TypeError, EOFError, KeyError):
        raise Damaged from None
