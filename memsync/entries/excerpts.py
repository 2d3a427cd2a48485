"""A long resource as search, packets and hooks show it: a passage that matches, or its summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TypeVar

from memsync.brain.entry import Entry
from memsync.search.analysis import query_words, terms

_WHOLE = 800  # characters; an excerpt is shorter, so abridging it again changes nothing
_PIECE, _PASSAGE = 160, 600

AnyEntry = TypeVar("AnyEntry", bound=Entry)


def abridged(entry: AnyEntry, query: str = "") -> AnyEntry:
    """Any other entry, and a short resource, stays as it is."""
    if entry.kind != "resource":
        return entry

    def cut(text: str) -> str:
        if len(text) <= _WHOLE:
            return text
        from memsync.brain.secrets import masked  # noqa: PLC0415 - slow to import
        from memsync.entries.resource_files import summary  # noqa: PLC0415 - loads logging and msgpack

        text = masked(text)  # now, as half a credential could not be recognised later
        return f"{_passage(text, query) or summary(text, entry.title)}\n{_more(entry)}"

    versions = tuple(each._replace(text=cut(each.text)) for each in entry.versions)
    return entry._replace(text=cut(entry.text), versions=versions)


def without_pointer(entry: Entry) -> str:
    """Its text, less the line by which an excerpt points to the rest."""
    return entry.text.removesuffix(f"\n{_more(entry)}")


def _more(entry: Entry) -> str:
    return f"(more: memsync show {entry.id[:8]})"


def _passage(text: str, query: str) -> str:
    """It starts where the query's words are, those that are rare in this text counting most."""

    if not (wanted := set(query_words(query))):
        return ""
    spans = list(_pieces(text))
    held = [wanted.intersection(terms(text[start:end])) for start, end in spans]
    if not (counts := Counter(term for found in held for term in found)):
        return ""

    def worth(at: int) -> tuple[float, float]:
        near = sorted(set().union(*held[at : at + 3]))
        return sum(1 / counts[t] for t in near), sum(1 / counts[t] for t in sorted(held[at]))

    start = spans[max((at for at, found in enumerate(held) if found), key=worth)][0]
    end = max(end for _, end in spans if end <= start + _PASSAGE)
    return "…" * bool(start) + text[start:end].strip() + "…" * (end < len(text))


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    """Lines; of a long one, its sentences or runs of words."""
    start = 0
    while start < len(text):
        most = min(start + _PIECE, len(text))
        end = text.find("\n", start, most) + 1
        if not end and most < len(text):
            end = text.rfind(". ", start, most) + 1 or text.rfind(" ", start, most) + 1
        yield start, end or most
        start = end or most
