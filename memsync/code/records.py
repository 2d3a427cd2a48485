"""What the index stores of a file, packed with marshal, which is built in and loads fastest."""

import marshal
from collections.abc import Iterable
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

from memsync.code.facts import Binding, Call, Facts, Import, Symbol
from memsync.log.codec import digest
from memsync.system.file_stamp import Signature

Row = TypeVar("Row", bound=tuple[Any, ...])


class File(NamedTuple):
    """A file that the index knows, whether it was parsed or skipped."""

    path: str
    number: int  # its shard times SLOTS, plus its slot
    signature: Signature
    digest: bytes
    symbols: int
    skipped: str  # why it was skipped, or ""


class Parsed(NamedTuple):
    """A worker's answer for one file."""

    skipped: str
    digest: bytes = b""
    symbols: int = 0
    facts: bytes = b""
    imports: bytes = b""  # kept apart, since resolving them again needs nothing else
    terms: str = ""


def digest_of(source: bytes) -> bytes:
    """Returns the hash by which the index recognises a file's text."""
    return digest("source", source, 12)


def rows(kind: type[Row], values: Iterable[tuple[Any, ...]]) -> tuple[Row, ...]:
    """Makes named tuples from plain ones, without a call into Python for each."""
    return tuple(map(tuple.__new__, repeat(kind), values))


def packed(facts: Facts) -> tuple[bytes, bytes]:
    """Packs facts, and imports apart.

    Symbols can be unpacked alone, as most readers want no more.
    """
    symbols, calls, bindings, imports = (
        [*map(tuple, each)] for each in (facts.symbols, facts.calls, facts.bindings, facts.imports)
    )
    rest = marshal.dumps((facts.language, facts.package, facts.doc, calls, bindings))
    return marshal.dumps((symbols, rest, facts.has_errors)), marshal.dumps(imports)


def files_of(shard: bytes) -> tuple[File, ...]:
    return rows(File, marshal.loads(shard))


def imports_of(imports: bytes) -> tuple[Import, ...]:
    return rows(Import, marshal.loads(imports))


def symbols_of(facts: bytes) -> tuple[Symbol, ...]:
    return rows(Symbol, marshal.loads(facts)[0])


def facts_of(facts: bytes, imports: bytes) -> Facts:
    symbols, rest, has_errors = marshal.loads(facts)
    language, package, doc, calls, bindings = marshal.loads(rest)
    return Facts(
        language,
        package,
        doc,
        rows(Symbol, symbols),
        imports_of(imports),
        rows(Call, calls),
        rows(Binding, bindings),
        has_errors,
    )
