"""Formats an entry for an assistant: a line on what it is and who wrote it, then its text."""

from __future__ import annotations

from collections.abc import Iterable

from memsync.brain.entry import Entry, clipped, headline, is_assistant
from memsync.brain.kinds import KINDS
from memsync.brain.lifecycle import is_core
from memsync.brain.masking import masked_entry
from memsync.brain.secrets import masked
from memsync.entries.excerpts import abridged, without_pointer

_SUMMARY_CHARS = 200
_ADVICE = {
    "changed": " Verify it, then confirm or correct it with memory_update.",
    "gone": " Verify it, then correct or archive it with memory_update.",
    "elsewhere": " Do not follow it here.",
}


def in_full(entry: Entry) -> str:
    """Formats the whole entry, but abridges a long resource."""
    return verbatim(abridged(entry))


def verbatim(entry: Entry) -> str:
    """Formats the whole entry, with its credentials masked."""
    entry = masked_entry(entry)
    return f"{_label(entry)}\n{_doubt(entry)}{_body(entry)}\n\n"


def with_short_label(entry: Entry, *, is_guess: bool = False) -> str:
    """Formats a whole entry for a list that is headed by its layer.

    Labels cost a hook's room, so a guess, of which there are many, has one only if it must.
    """
    if _is_dated(entry) or entry.kind == "resource":
        return in_full(entry)
    entry = masked_entry(entry)
    globs = dict.fromkeys(map(_last_parts, entry.files))
    facts = (
        f"{entry.kind} {entry.id[:8]}" if is_core(vars(entry)) else entry.id[:8],
        *_cautions(entry),
        entry.files and f"for {clipped(' '.join(globs), 40)}",
        entry.key and f"key {entry.key}",
        entry.scope == "repo" and f"from {entry.source}",
    )
    title = f" {entry.title}:" if entry.title else ""
    if is_guess and not (title or any(facts[1:])):
        return f"- {entry.text}\n"
    return f"{_one_line(facts, title)} {_body(entry)}\n{_doubt(entry)}"


def _last_parts(glob: str) -> str:
    """Shortens a glob to its last part, with the folder if that part alone says nothing."""
    *folders, name = glob.rstrip("/").split("/")
    if glob.startswith("!") or not folders:
        return glob
    return name if name.strip("*") else f"{folders[-1]}/{name}"


def _doubt(entry: Entry) -> str:
    """Returns a line that says what is in doubt, and what to do about it."""
    if not entry.doubtful:
        return ""
    advice = "" if entry.scope == "repo" else _ADVICE.get(entry.standing or "", "")
    if (
        entry.branch and entry.standing == "changed"
    ):  # or two branches would undo each other's edits
        advice = (
            f" On {entry.branch}, verify it, then confirm or correct it. Elsewhere, go by the code."
        )
    return f"(doubtful: {masked(entry.doubtful)}){advice}\n"


def _body(entry: Entry) -> str:
    if not entry.disputed:
        return entry.text
    said = dict.fromkeys((version.author, version.text) for version in entry.versions)
    return "\n".join(f"{author} wrote: {text}" for author, text in said)


def in_brief(entry: Entry) -> str:
    """Formats the entry's opening, with the command that shows the rest."""
    start = first_words(_opening(entry), _SUMMARY_CHARS)
    more = f"(more: memsync show {entry.id[:8]})"
    return f"{_label(masked_entry(entry))}\n{_doubt(entry)}{start} {more}\n\n"


def first_words(entry: Entry, width: int) -> str:
    """Returns the entry's masked headline, in at most `width` characters."""
    return headline(masked_entry(entry), width)


def _opening(entry: Entry) -> Entry:
    return entry._replace(title=None, text=without_pointer(abridged(entry)))


def _label(entry: Entry) -> str:
    via = "" if entry.via in ("cli", "import") else f" via {entry.via}"
    facts = (
        f"{entry.kind} {entry.id[:8]}",
        *_cautions(entry),
        entry.layer != "." and entry.scope != "repo" and f"in {entry.layer}",
        entry.files and f"for {clipped(' '.join(entry.files), 100)}",
        entry.key and f"key {entry.key}",
        _is_dated(entry) and entry.updated[:10],
        entry.kind == "resource" and entry.source and f"of {entry.source}",
        f"from {entry.source}" if entry.scope == "repo" else f"by {entry.author}{via}",
    )
    return _one_line(facts, entry.title or "")


def _cautions(entry: Entry) -> tuple[object, ...]:
    # Approving a proposal or editing its text makes a person the author.
    is_checked = entry.confirmed and not is_assistant(entry.confirmed.via)
    is_unreviewed = is_assistant(entry.via) and not _is_dated(entry) and not is_checked
    return (
        entry.disputed and "DISPUTED, the team has not settled this",
        entry.locked and "locked",
        entry.scope in ("private", "personal") and entry.scope,
        is_unreviewed and "an assistant's note, unreviewed",
        entry.branch and entry.standing != "elsewhere" and f"from the branch {entry.branch}",
        entry.doubtful and (entry.standing if entry.standing in _ADVICE else "doubtful"),
    )


def _is_dated(entry: Entry) -> bool:
    return entry.kind in KINDS and KINDS[entry.kind].memory == "episodic"


def _one_line(facts: Iterable[object], title: str) -> str:
    line = f"[{', '.join(str(fact) for fact in facts if fact)}] {title}"
    return " ".join(line.encode(errors="replace").decode().split())
