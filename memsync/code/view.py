"""The index as one transaction sees it: its tables, and reading them. `catchup` fills them."""

from __future__ import annotations

import marshal
from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from memsync.code import records
from memsync.code.facts import Facts, Import, Symbol
from memsync.code.postings import DEFINES, SLOT_SHIFT, SLOTS, USES, exact, words
from memsync.code.records import File
from memsync.code.roster import ByPath, Roster
from memsync.code.sources import Unfit, read_source
from memsync.log.tables import Txn


class Damaged(Exception):
    """The tables hold something that we did not write."""


def key_of(number: int) -> bytes:
    return number.to_bytes(4)


class CodeView:
    """A `Codebase`, and what ranking needs besides."""

    def __init__(self, root: str, txn: Txn) -> None:
        self.root = root
        self._memo = txn.memo
        self.tables = [txn.table(bytes([letter])) for letter in b"mrsfitp"]
        self.meta, self.columns, self.shards = self.tables[:3]
        self.stored, self.imports, self.terms, self.posted = self.tables[3:]
        self._files: dict[int, dict[int, File]] = {}
        self._known: dict[str, Facts] = {}
        self._symbols: dict[str, tuple[Symbol, ...]] = {}
        self._lines: dict[str, list[str]] = {}

    @property
    def version(self) -> bytes:
        """It changes whenever a file's record does."""
        return self.meta.get(b"version") or b""

    @property
    def is_linked(self) -> bool:
        """If not, a run was cut short, and there is no telling which files it did."""
        return self.meta.get(b"linked") == self.version

    @property
    def ignore(self) -> tuple[str, ...]:
        """The globs that the last whole run left out."""
        return self.load(b"ignore", ())  # type: ignore[no-any-return]

    @property
    def edits(self) -> tuple[bytes, set[str]]:
        """A mark of some moment since which no file came or went, and those that were edited."""
        return self.load(b"edits", (b"", set()))  # type: ignore[no-any-return]

    @property
    def replaced(self) -> dict[tuple[str, bytes], tuple[bytes, bytes]]:
        """By path and digest, the packed facts that the latest few edits put out of date."""
        return self.load(b"replaced", {})  # type: ignore[no-any-return]

    def load(self, name: bytes, default: Any) -> Any:
        data = self.meta.get(name)
        return default if data is None else _decoded(marshal.loads, data)

    @cached_property
    def roster(self) -> Roster:
        version, roster = self._memo.get("roster", (None, None))
        if version != self.version:
            roster = _decoded(Roster, (data for _, data in self.columns.items()), roster)
            self._memo["roster"] = self.version, roster
        return roster  # type: ignore[no-any-return]

    def files_in(self, shard: int) -> dict[int, File]:
        """By number, the skipped ones too."""
        if shard not in self._files:
            files = _decoded(records.files_of, self.shards.get(key_of(shard)))
            self._files[shard] = {file.number: file for file in files}
        return self._files[shard]

    def file(self, path: str) -> File | None:
        """A skipped one too."""
        number = self.roster.numbers.get(path)
        return None if number is None else self._file(number)

    def _file(self, number: int) -> File:
        return self.files_in(number // SLOTS)[number]

    @property
    def paths(self) -> Mapping[str, File]:
        return ByPath(self.roster, self._file)

    def skipped(self) -> dict[str, str]:
        """Each file that is left out, and why."""
        numbers, units = self.roster.numbers.items(), self.roster.units
        return {path: self._file(number).skipped for path, number in numbers if not units[number]}

    @cached_property
    def configs(self) -> Mapping[str, str]:
        return {path: text for path, (_, text) in self.load(b"configs", {}).items()}

    @cached_property
    def centrality(self) -> Mapping[str, float]:
        ranks = _decoded(array, "d", self.meta.get(b"centrality") or b"")
        return ByPath(self.roster, ranks.__getitem__)

    @cached_property
    def edges(self) -> list[tuple[int, ...] | None]:
        """By number, the numbers of the files that each imports. None if it is not indexed."""
        return self.load(b"edges", [])  # type: ignore[no-any-return]

    def dependencies(self) -> Mapping[str, Sequence[str]]:
        paths, numbers = self.roster.paths, self.roster.numbers
        return {path: [paths[to] for to in self.edges[numbers[path]] or ()] for path in self.paths}

    def importing(self, path: str) -> list[str]:
        number = self.roster.numbers.get(path)
        return [] if number is None else [self.roster.paths[n] for n in self._importers[number]]

    @cached_property
    def _importers(self) -> list[tuple[int, ...]]:
        return self.load(b"importers", [])  # type: ignore[no-any-return]

    def facts(self, path: str) -> Facts | None:
        if path not in self._known and self.roster.has(path):
            key = key_of(self.roster.numbers[path])
            found = _decoded(records.facts_of, self.stored.get(key), self.imports.get(key))
            self._known[path] = found
        return self._known.get(path)

    def symbols(self, path: str) -> tuple[Symbol, ...]:
        """Those of `facts`, in a fraction of the time. A file that is not indexed has none."""
        if path not in self._symbols and self.roster.has(path):
            key = key_of(self.roster.numbers[path])
            self._symbols[path] = _decoded(records.symbols_of, self.stored.get(key))
        return self._symbols.get(path, ())

    def imports_of(self, number: int) -> tuple[Import, ...]:
        data = self.imports.get(key_of(number))
        return _decoded(records.imports_of, data)  # type: ignore[no-any-return]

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
            fits = records.digest_of(source) == self._file(self.roster.numbers[path]).digest
            self._lines[path] = source.decode().split("\n") if fits else []
        return self._lines[path]

    def postings(self, term: str) -> Iterator[tuple[int, array[int]]]:
        """The number of each shard's first file, and its postings."""
        name = term.encode(errors="replace")
        for shard in self.roster.shards:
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
        return sorted(_decoded(self.roster.paths.__getitem__, number) for number in numbers)


def _decoded(read: Any, *data: Any) -> Any:
    try:
        return read(*data)
    except (ValueError, TypeError, EOFError, LookupError, AttributeError):
        raise Damaged from None
