"""An entry as an assistant reads it: a line on what it is and who wrote it, then its text."""

from __future__ import annotations

from memsync.brain.entry import Entry, clipped, headline
from memsync.brain.kinds import KINDS
from memsync.brain.masking import masked_entry
from memsync.entries.excerpts import abridged, without_pointer

_SUMMARY = 200


def in_full(entry: Entry) -> str:
    """All of it, unless it is a long resource."""
    return verbatim(abridged(entry))


def verbatim(entry: Entry) -> str:
    """All of it but its credentials, which are masked."""
    entry = masked_entry(entry)
    if entry.disputed:
        said = dict.fromkeys((version.author, version.text) for version in entry.versions)
        text = "\n".join(f"{author} wrote: {text}" for author, text in said)
    else:
        text = entry.text
    return f"{_label(entry)}\n{text}\n\n"


def in_brief(entry: Entry) -> str:
    start = first_words(_opening(entry), _SUMMARY)
    return f"{_label(masked_entry(entry))}\n{start} (more: memsync show {entry.id[:8]})\n\n"


def first_words(entry: Entry, width: int) -> str:
    return headline(masked_entry(entry), width)


def _opening(entry: Entry) -> Entry:
    return entry._replace(title=None, text=without_pointer(abridged(entry)))


def _label(entry: Entry) -> str:
    is_dated = entry.kind in KINDS and KINDS[entry.kind].memory == "episodic"
    via = "" if entry.via in ("cli", "import") else f" via {entry.via}"
    facts = (
        f"{entry.kind} {entry.id[:8]}",
        "DISPUTED, the team has not settled this" * entry.disputed,
        "locked" * entry.locked,
        entry.scope * (entry.scope in ("private", "personal")),
        f"in {entry.layer}" * (entry.layer != "." and entry.scope != "repo"),
        f"for {clipped(' '.join(entry.files), 100)}" * bool(entry.files),
        f"key {entry.key}" * bool(entry.key),
        entry.updated[:10] * is_dated,
        f"of {entry.source}" * (entry.kind == "resource" and bool(entry.source)),
        f"from {entry.source}" if entry.scope == "repo" else f"by {entry.author}{via}",
    )
    line = f"[{', '.join(filter(None, facts))}] {entry.title or ''}"
    return " ".join(line.encode(errors="replace").decode().split())
