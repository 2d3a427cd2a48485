"""Turns the documents that were read into sections, with each text once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from memsync.instructions import front_matter
from memsync.instructions.document import Document
from memsync.instructions.formats import ADR, FORMATS, NOTE, Format
from memsync.instructions.placement import KINDS, Placement, combine
from memsync.instructions.promoted import MARK
from memsync.instructions.section import ReadResult, Section, Skipped
from memsync.words import size_name

MAX_TEXT = 256 << 10
MAX_TITLE = 500
_MAX_TAGS, _MAX_TAG = 32, 64
_PRECEDENCE = (*FORMATS, ADR, NOTE)


class Source(NamedTuple):
    """A real file, with every format and placement by which it was reached."""

    name: str
    digest: str
    document: Document
    forms: set[Format]
    placements: set[Placement]
    personal: tuple[str, ...] = ()  # as in `Section`


def assemble(sources: Iterable[Source], skipped: Iterable[Skipped]) -> ReadResult:
    """Builds the sections, sorted by source and line whatever order the files were read in."""
    placed = [(source, combine(source.placements)) for source in sources]
    placed.sort(key=lambda pair: _precedence(*pair))
    sections, skips = [], set(skipped)
    # Counted by name, so that two outside files with one name never share an identity.
    ordinals: Counter[tuple[str, tuple[str, ...]]] = Counter()
    owners: dict[tuple[str, tuple[str, ...]], dict[str, Source]] = {}
    for source, (kind, layer, files) in placed:
        document, tags = source.document, _tags(source.document)
        owner_of = owners.setdefault((layer, files), {})
        for headings, text, line in document.parts:
            ordinal = ordinals[source.name, headings]
            ordinals[source.name, headings] += 1
            if len(text.encode()) > MAX_TEXT:
                reason = f"the section at line {line} is over the limit of {size_name(MAX_TEXT)}"
                skips.add(Skipped(source.name, reason))
            elif owner_of.setdefault(text, source) is source:
                sections.append(
                    Section(
                        source=source.name,
                        headings=headings,
                        ordinal=ordinal,
                        kind=kind,
                        title=_title(" > ".join(headings) or document.title),
                        text=text,
                        layer=layer,
                        files=files,
                        tags=tags,
                        status=document.status,
                        line=line,
                        personal=source.personal,
                    )
                )
    sections.sort(key=lambda section: section.source)
    return ReadResult(sections, sorted(skips), sorted({source.name for source, _ in placed}))


def _precedence(source: Source, placement: Placement) -> tuple[bool, int, int, str]:
    """Returns a sort key. Of files with the same text, the first gives the section."""
    return (
        bool(source.personal) or all(form.personal for form in source.forms),
        KINDS.index(placement.kind),
        min(map(_PRECEDENCE.index, source.forms)),
        source.name,
    )


def _title(title: str) -> str | None:
    """Shortens a title from the front, because the nearest heading says the most."""
    title = MARK.sub("", title)
    return (title if len(title) <= MAX_TITLE else "…" + title[1 - MAX_TITLE :]) or None


def _tags(document: Document) -> tuple[str, ...]:
    tags = {
        "-".join(tag.lstrip("#").split()) for tag in front_matter.items(document.fields, "tags")
    }
    return tuple(sorted(tag for tag in tags if 0 < len(tag) <= _MAX_TAG)[:_MAX_TAGS])
