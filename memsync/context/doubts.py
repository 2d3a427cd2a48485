"""Marks the chosen entries that name something which the code lacks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from memsync.brain.entry import Entry, clipped
from memsync.brain.masking import masked_entry
from memsync.context.packet import Form
from memsync.context.tokens import estimate

Doubter = Callable[[Iterable[Entry]], Iterable[tuple[str, str]]]  # ids, with what is missing

_MOST, _LONGEST = 3, 120


def marked(forms: list[Form], entries: Mapping[str, Entry], doubter: Doubter) -> list[Form]:
    doubts: dict[str | None, list[str]] = {}
    for id_, doubt in doubter(masked_entry(entries[each.item.id or ""]) for each in forms):
        doubts.setdefault(id_, []).append(clipped(" ".join(doubt.split()), _LONGEST))
    return [_marked(f, doubts[f.item.id]) if f.item.id in doubts else f for f in forms]


def _marked(form: Form, doubts: list[str]) -> Form:
    said = "; ".join(doubts[:_MOST]) + f"; and {len(doubts) - _MOST} more" * (len(doubts) > _MOST)
    label, _, rest = form.text.partition("\n")
    tokens = estimate(text := f"{label}\n(doubtful: {said})\n{rest}")
    return Form(form.worth, tokens, text, form.item._replace(tokens=tokens, doubtful=said))
