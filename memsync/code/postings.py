"""The index of the code's words. A posting says which unit of which file has a term, how often.

A unit is a symbol or, as unit 0, the rest of its file. A posting is 32 bits and holds counts, not
scores, so an index that was updated step by step ranks exactly as a rebuilt one.
"""

from __future__ import annotations

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from memsync.code.facts import CALLABLE, Facts
from memsync.search.analysis import MAX_TERM_LENGTH, terms

# From the highest bits down: the file's slot in its shard, the unit, and the traits.
SLOTS, SLOT_SHIFT = 128, 25
UNITS, UNIT_SHIFT = 8192, 12
TRAITS = 0xFFF  # the unit's length in 5 bits, the term's count in 6, and this one:
IN_NAME = 1  # a file's name is its path
_MAX_LENGTH, _MAX_COUNT = 31, 63

# Terms that are exact names, beside the stemmed words.
DEFINES, USES = "=", "("

_WORDS = bytes(c if c > 127 or chr(c).isalnum() or chr(c) in "_\n" else 32 for c in range(256))

Postings = dict[str, "array[int]"]


def empty() -> Postings:
    return defaultdict(partial(array, "I"))


def words(text: str) -> list[str]:
    """Splits code into terms.

    Only the parts of one identifier are treated as belonging together.
    """
    return terms(text.encode(errors="replace").translate(_WORDS).decode())


def exact(mark: str, name: str) -> str:
    """Returns the term for an exact name, with `DEFINES` or `USES` as its mark."""
    return mark + name[:MAX_TERM_LENGTH]


def count_of(traits: int) -> int:
    """Returns how often the term occurs in the unit."""
    return traits >> 1 & _MAX_COUNT


def length_of(traits: int) -> float:
    """Returns the approximate number of terms in the unit."""
    return float(2 ** ((traits >> 7) / 2))


def add(postings: Postings, slot: int, path: str, source: bytes, facts: Facts) -> set[str]:
    """Adds one file's postings, and returns its terms, by which they can be removed again."""
    posted: set[str] = set()
    for unit, text, name in _units(path, source, facts):
        found, named = terms(text), words(name)
        counts = Counter(found + named)
        length = min(_MAX_LENGTH, round(2 * math.log2(len(found) + 1)))
        base = slot << SLOT_SHIFT | unit << UNIT_SHIFT | length << 7
        for term, count in counts.items():
            postings[term].append(base | (count if count < _MAX_COUNT else _MAX_COUNT) << 1)
        for term in named:
            postings[term][-1] |= IN_NAME
        posted.update(counts)
    used = {call.name for call in facts.calls}
    used.update(name for each in facts.imports for name in (each.name, each.alias) if name)
    names = {exact(USES, name) for name in used} | {exact(DEFINES, s.name) for s in facts.symbols}
    for term in names:
        postings[term].append(slot << SLOT_SHIFT)
    return posted | names


def _units(path: str, source: bytes, facts: Facts) -> Iterator[tuple[int, str, str]]:
    """Yields each unit's number, text and name. A type's text leaves out its members'."""
    lines = source.translate(_WORDS).decode().split("\n")
    rest = lines.copy()
    symbols = facts.symbols[: UNITS - 1]
    for unit in range(len(symbols), 0, -1):  # members come after what holds them
        symbol = symbols[unit - 1]
        start, end = symbol.doc_line - 1, symbol.end_line
        # Only an outermost function repeats the text of those in it, which keeps this linear.
        is_inner = symbol.parent >= 0 and symbols[symbol.parent].kind in CALLABLE
        is_whole = symbol.kind in CALLABLE and not is_inner and end - start < 300
        text = " ".join((lines if is_whole and end > start + 1 else rest)[start:end])
        yield unit, f"{text} {symbol.owner}", symbol.name
        rest[start:end] = [""] * len(rest[start:end])
    yield 0, " ".join(rest), path.rpartition(".")[0]
