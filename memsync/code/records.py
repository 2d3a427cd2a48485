"""What the index keeps of a file, and its bytes. marshal needs no import and loads fastest."""

from __future__ import annotations

import marshal
from hashlib import blake2b
from typing import Any, NamedTuple

from memsync.code.facts import Binding, Call, Facts, Import, Symbol
from memsync.signature import Signature


class File(NamedTuple):
    path: str
    number: int  # its shard times SLOTS, plus its slot
    signature: Signature
    digest: bytes
    symbols: int
    skipped: str  # why, if it is


class Parsed(NamedTuple):
    """A worker's answer for one file."""

    skipped: str
    digest: bytes = b""
    symbols: int = 0
    facts: bytes = b""
    imports: bytes = b""  # apart, since resolving them again needs nothing else
    terms: str = ""


def digest_of(source: bytes) -> bytes:
    return blake2b(source, digest_size=12).digest()


def packed(facts: Facts) -> tuple[bytes, bytes]:
    lists = ([*map(tuple, rows)] for rows in (facts.symbols, facts.calls, facts.bindings))
    rest: Any = (facts.language, facts.package, facts.doc, facts.has_errors, *lists)
    return marshal.dumps(rest), marshal.dumps([*map(tuple, facts.imports)])


def imports_of(imports: bytes) -> tuple[Import, ...]:
    return tuple(map(Import._make, marshal.loads(imports)))


def facts_of(facts: bytes, imports: bytes) -> Facts:
    language, package, doc, has_errors, symbols, calls, bindings = marshal.loads(facts)
    return Facts(
        language,
        package,
        doc,
        tuple(map(Symbol._make, symbols)),
        imports_of(imports),
        tuple(map(Call._make, calls)),
        tuple(map(Binding._make, bindings)),
        has_errors,
    )
