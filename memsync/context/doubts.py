"""Marks the chosen entries that name something which the code lacks."""

from __future__ import annotations

from collections.abc import Mapping

from memsync.brain.entry import Entry, clipped
from memsync.brain.masking import masked_entry
from memsync.context.packet import Form
from memsync.context.tokens import estimate_tokens
from memsync.validate.checker import Checker

_MAX_DOUBTS, _MAX_DOUBT_CHARS = 3, 120


def mark_doubts(forms: list[Form], entries: Mapping[str, Entry], checker: Checker) -> list[Form]:
    """Adds a line that says what is missing to the form of each doubtful entry."""
    doubts: dict[str | None, list[str]] = {}
    for doubt in checker.doubts(masked_entry(entries[each.item.id or ""]) for each in forms):
        message = clipped(" ".join(doubt.message.split()), _MAX_DOUBT_CHARS)
        doubts.setdefault(doubt.entry.id, []).append(message)
    return [_with_doubts(f, doubts[f.item.id]) if f.item.id in doubts else f for f in forms]


def _with_doubts(form: Form, doubts: list[str]) -> Form:
    said = "; ".join(doubts[:_MAX_DOUBTS])
    if len(doubts) > _MAX_DOUBTS:
        said += f"; and {len(doubts) - _MAX_DOUBTS} more"
    label, _, rest = form.text.partition("\n")
    tokens = estimate_tokens(text := f"{label}\n(doubtful: {said})\n{rest}")
    return Form(form.worth, tokens, text, form.item._replace(tokens=tokens, doubtful=said))
