"""Shortens a long resource for search, packets and hooks to a matching passage, or its summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TypeVar

from memsync.brain.entry import Entry
from memsync.search.analysis import query_words, terms

_MAX_UNABRIDGED = 800  # characters; an excerpt is shorter, so abridging it again changes nothing
_PIECE_LENGTH, _PASSAGE_LENGTH = 160, 600

AnyEntry = TypeVar("AnyEntry", bound=Entry)


def abridged(entry: AnyEntry, query: str = "") -> AnyEntry:
    """Returns a long resource with its text shortened, and any other entry as it is."""
    if entry.kind != "resource":
        return entry

    def cut(text: str) -> str:
        if len(text) <= _MAX_UNABRIDGED:
            return text
        from memsync.brain.secrets import masked  # noqa: PLC0415 - loads the secret scanner
        from memsync.entries.resource_files import summary  # noqa: PLC0415 - loads subprocess and logging

        text = masked(text)  # now, as half a credential could not be recognised later
        return f"{_passage(text, query) or summary(text, entry.title)}\n{_pointer(entry)}"

    versions = tuple(each._replace(text=cut(each.text)) for each in entry.versions)
    return entry._replace(text=cut(entry.text), versions=versions)


def without_pointer(entry: Entry) -> str:
    """Returns an entry's text without the line by which an excerpt points to the rest."""
    return entry.text.removesuffix(f"\n{_pointer(entry)}")


def _pointer(entry: Entry) -> str:
    return f"(more: memsync show {entry.id[:8]})"


def _passage(text: str, query: str) -> str:
    """Returns the passage with most of the query's words. Those rare in this text count most."""
    if not (wanted := set(query_words(query))):
        return ""
    spans = list(_pieces(text))
    held = [wanted.intersection(terms(text[start:end])) for start, end in spans]
    if not (counts := Counter(term for found in held for term in found)):
        return ""

    def score(at: int) -> tuple[float, float]:
        near = sorted(set().union(*held[at : at + 3]))
        return sum(1 / counts[t] for t in near), sum(1 / counts[t] for t in sorted(held[at]))

    start = spans[max((at for at, found in enumerate(held) if found), key=score)][0]
    end = max(end for _, end in spans if end <= start + _PASSAGE_LENGTH)
    before, after = "…" if start else "", "…" if end < len(text) else ""
    return before + text[start:end].strip() + after


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each line or, in a long line, of sentences or runs of words."""
    start = 0
    while start < len(text):
        limit = min(start + _PIECE_LENGTH, len(text))
        end = text.find("\n", start, limit) + 1
        if not end and limit < len(text):
            end = text.rfind(". ", start, limit) + 1 or text.rfind(" ", start, limit) + 1
        yield start, end or limit
        start = end or limit
