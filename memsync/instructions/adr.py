"""Finds an architecture decision record's status, in the styles that people write it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from memsync.instructions.markdown import HEADING, TEXT, Line

_STATUSES = {
    "active": ("accepted", "approved", "adopted", "active", "implemented", "decided", "amended"),
    "proposed": ("proposed", "proposal", "draft", "pending", "review", "discussion", "wip"),
    "superseded": ("superseded", "superceded", "replaced"),
    "archived": ("rejected", "deprecated", "withdrawn", "obsolete", "abandoned", "declined"),
}
_MEANING = {word: status for status, words in _STATUSES.items() for word in words}
_HEADER_SECTIONS = {"metadata", "meta", "header", "info"}

_MAX_LENGTH = 500
_LABEL = re.compile(r"(?:^[\W\d_]*+|[|·•][\s*_]*+)status[\s*_]*+(?:[:：|–—-]|$)(.*)", re.IGNORECASE)
# What was struck out no longer holds, and a link's words name another record.
_ASIDES = re.compile(r"~~[^~]*+~~|\]\([^)]*+\)|\bsupersedes\b.*|\breplaces\b.*")
_SUPERSEDED_BY = re.compile(r"(?<!partially )(?<!partly )\b(?:super[sc]eded|replaced)[\s*_]++by\b")


def meaning(value: str) -> str | None:
    """Returns the entry status that a record's own words name, if any."""
    value = _ASIDES.sub(" ", value[:_MAX_LENGTH].lower())
    if _SUPERSEDED_BY.search(value):
        return "superseded"
    value = re.sub(r"\bpart(?:ial)?ly super[sc]eded", "amended", value)
    return next((_MEANING[w] for w in re.findall(r"[a-z]+", value) if w in _MEANING), None)


def status(text: str, lines: Iterable[Line]) -> str:
    """Finds the status under a Status heading or in the record's header. The default is active."""
    found: str | None = None
    headings, in_header, in_status = 0, True, False
    column: int | None = None
    for line in lines:
        content = text[line.start : min(line.end, line.start + _MAX_LENGTH)]
        value = ""
        if line.role == HEADING:
            label = _LABEL.match(line.heading)
            headings += 1
            in_status, value = bool(label), label[1] if label else ""
            in_header = headings == 1 or line.heading.lower() in _HEADER_SECTIONS
        elif line.role == TEXT and in_status:
            value = content
        elif line.role == TEXT and in_header:
            cells = [cell.strip(" *_:").lower() for cell in content.split("|")]
            label = _LABEL.search(content)
            value = label[1] if label else ""
            if "status" in cells and not meaning(value):
                column, in_status = cells.index("status"), len(cells) == 1
            elif column is not None and column < len(cells) > 1:
                value = cells[column]
        # Nygard's style adds "Superseded by" below the status that the record once had.
        if found is None or _SUPERSEDED_BY.search(value.lower()):
            found = meaning(value) or found
    return found or "active"
