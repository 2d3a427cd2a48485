"""Applies both sides' changes to a Yjs document, as concurrent updates.

pycrdt trusts the bytes it is given, so it only ever gets updates made here, and values that are
plain numbers: each stands for a field's value or a run of lines.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pycrdt import Array, Doc, Map

from memsync.brain.diff import Hunk, lines_of
from memsync.brain.state import SETS, State

# An array finds a place by walking from its start, so a long text is laid out over several.
_HUNKS_PER_ARRAY = 64

ABSENT = object()


class Change(NamedTuple):
    fields: Mapping[str, Any]  # ABSENT removes one
    members: Mapping[tuple[str, str], bool]  # (set, item): whether it is now in
    hunks: Sequence[Hunk]


def apply(base: State, changes: Sequence[Change]) -> State:
    """The state after `changes`, of which no two set one field or overlap in the text."""
    values: list[Any] = []

    def number(value: object) -> int:
        values.append(value)
        return len(values) - 1

    lines = lines_of(base["text"])
    hunks = sorted(hunk for change in changes for hunk in change.hunks)
    page_of = {hunk: f"text{index // _HUNKS_PER_ARRAY}" for index, hunk in enumerate(hunks)}
    runs: dict[str, list[int]] = {page: [] for page in page_of.values()}
    place: dict[Hunk, int] = {}
    at = 0
    for hunk in hunks:
        page = runs[page_of[hunk]]
        page.append(number(lines[at : hunk.start]))  # even if empty: it keeps neighbours in order
        place[hunk] = len(page)
        if hunk.end > hunk.start:
            page.append(number(lines[hunk.start : hunk.end]))
        at = hunk.end

    merged: Doc[Any] = Doc(client_id=1)
    with merged.transaction():
        for name, value in base.items():
            if name in SETS:
                merged.get(name, type=Map).update(dict.fromkeys(value, True))
            elif name != "text":
                merged.get("fields", type=Map)[name] = number(value)
        for name, page in runs.items():
            merged.get(name, type=Array).extend(page)
    start, clock = merged.get_update(), merged.get_state()

    for client, change in enumerate(changes, 2):
        side: Doc[Any] = Doc(client_id=client)
        side.apply_update(start)
        with side.transaction():
            for name, value in change.fields.items():
                _set(side.get("fields", type=Map), name, value is not ABSENT, number(value))
            for (name, item), present in change.members.items():
                _set(side.get(name, type=Map), item, present, True)
            for hunk in sorted(change.hunks, reverse=True):
                array = side.get(page_of[hunk], type=Array)
                if hunk.end > hunk.start:
                    del array[place[hunk]]
                array.insert(place[hunk], number(hunk.lines))
        merged.apply_update(side.get_update(clock))

    state = {name: values[int(at)] for name, at in merged.get("fields", type=Map).items()}
    state |= {name: items for name in SETS if (items := tuple(sorted(merged.get(name, type=Map))))}
    order = [run for name in runs for run in merged.get(name, type=Array).to_py() or ()]
    state["text"] = "\n".join([*(line for run in order for line in values[int(run)]), *lines[at:]])
    return dict(sorted(state.items()))


def _set(target: Map[Any], key: str, present: bool, value: object) -> None:
    if present:
        target[key] = value
    else:
        del target[key]
