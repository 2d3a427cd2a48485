"""Prints the skeleton of a symbol or file: the few lines that a packet shows in place of code."""

from __future__ import annotations

from collections.abc import Iterator

from memsync.brain.entry import clipped
from memsync.brain.secrets import masked
from memsync.code.facts import CALLABLE, Facts, Symbol

_MAX_DOC_LENGTH = 120


def first_sentence(doc: str) -> str:
    """Returns a doc comment's first sentence."""
    first = " ".join(doc.partition("\n\n")[0].split()).partition(". ")[0]
    return first if len(first) <= _MAX_DOC_LENGTH else clipped(masked(first), _MAX_DOC_LENGTH)


def of_symbol(symbol: Symbol) -> str:
    """Returns a symbol's signature and the first sentence of its doc comment."""
    header = symbol.signature or symbol.name
    return f"{header} — {first_sentence(symbol.doc)}" if symbol.doc else header


def members(facts: Facts, parent: int = -1, *, docs: bool = True) -> Iterator[str]:
    """Yields a line for each symbol in a file or type, except what is local to a function."""
    depths = {parent: 0}
    for number in range(parent + 1, len(facts.symbols)):
        symbol = facts.symbols[number]
        if parent >= 0 and symbol.start_line > facts.symbols[parent].end_line:
            break
        if (depth := depths.get(symbol.parent)) is not None:
            line = of_symbol(symbol) if docs else symbol.signature or symbol.name
            yield f"{'  ' * min(depth, 4)}{symbol.start_line}: {line}"
            if symbol.kind not in CALLABLE:
                depths[number] = depth + 1
