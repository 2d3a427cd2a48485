"""The shape of a symbol or a file in a few lines: what a packet shows in place of the code."""

from __future__ import annotations

from collections.abc import Iterator

from memsync.brain.entry import clipped
from memsync.brain.secrets import masked
from memsync.code.facts import CALLABLE, Facts, Symbol

_DOC = 120


def gist(doc: str) -> str:
    """The first sentence."""
    first = " ".join(doc.partition("\n\n")[0].split()).partition(". ")[0]
    return first if len(first) <= _DOC else clipped(masked(first), _DOC)


def of_symbol(symbol: Symbol) -> str:
    header = symbol.signature or symbol.name
    return f"{header} — {gist(symbol.doc)}" if symbol.doc else header


def members(facts: Facts, parent: int = -1, *, docs: bool = True) -> Iterator[str]:
    """A line for each symbol in a file or type, less what is local to a function."""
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
