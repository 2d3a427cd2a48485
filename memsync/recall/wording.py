"""Formats an entry for an assistant: a line on what it is and who wrote it, then its text."""

from __future__ import annotations

from memsync.brain.entry import Entry, clipped, headline
from memsync.brain.kinds import KINDS
from memsync.brain.masking import masked_entry
from memsync.entries.excerpts import abridged, without_pointer

_SUMMARY_CHARS = 200


def in_full(entry: Entry) -> str:
    """Formats the whole entry, but abridges a long resource."""
    return verbatim(abridged(entry))


def verbatim(entry: Entry) -> str:
    """Formats the whole entry, with its credentials masked."""
    entry = masked_entry(entry)
    if entry.disputed:
        said = dict.fromkeys((version.author, version.text) for version in entry.versions)
        text = "\n".join(f"{author} wrote: {text}" for author, text in said)
    else:
        text = entry.text
    return f"{_label(entry)}\n{text}\n\n"


def in_brief(entry: Entry) -> str:
    """Formats the entry's opening, with the command that shows the rest."""
    start = first_words(_opening(entry), _SUMMARY_CHARS)
    return f"{_label(masked_entry(entry))}\n{start} (more: memsync show {entry.id[:8]})\n\n"


def first_words(entry: Entry, width: int) -> str:
    """Returns the entry's masked headline, in at most `width` characters."""
    return headline(masked_entry(entry), width)


def _opening(entry: Entry) -> Entry:
    return entry._replace(title=None, text=without_pointer(abridged(entry)))


def _label(entry: Entry) -> str:
    is_dated = entry.kind in KINDS and KINDS[entry.kind].memory == "episodic"
    via = "" if entry.via in ("cli", "import") else f" via {entry.via}"
    facts = (
        f"{entry.kind} {entry.id[:8]}",
        entry.disputed and "DISPUTED, the team has not settled this",
        entry.locked and "locked",
        entry.scope in ("private", "personal") and entry.scope,
        entry.layer != "." and entry.scope != "repo" and f"in {entry.layer}",
        entry.files and f"for {clipped(' '.join(entry.files), 100)}",
        entry.key and f"key {entry.key}",
        is_dated and entry.updated[:10],
        entry.kind == "resource" and entry.source and f"of {entry.source}",
        f"from {entry.source}" if entry.scope == "repo" else f"by {entry.author}{via}",
    )
    line = f"[{', '.join(str(fact) for fact in facts if fact)}] {entry.title or ''}"
    return " ".join(line.encode(errors="replace").decode().split())
