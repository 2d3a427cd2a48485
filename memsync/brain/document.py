"""Applies both sides' changes to a Yjs document, as concurrent updates.

pycrdt trusts the bytes it is given, so it only ever gets updates made here, and values that are
plain numbers: each stands for a field's value or a run of lines.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from pycrdt import Array, Doc, Map

from memsync.brain.diff import Hunk, lines_of, patched
from memsync.brain.state import Fields, State

# An array finds a place by walking from its start, so past this many, neighbouring hunks
# travel as one update. The text comes out the same.
_MAX_HUNKS = 64

ABSENT = object()


class SideChanges(NamedTuple):
    """What one side of a merge changed in the base."""

    fields: Mapping[str, Any]  # ABSENT removes one
    members: Mapping[tuple[str, str], bool]  # (set, item): whether it is now in
    hunks: Sequence[Hunk]


def apply(base: Fields, changes: Sequence[SideChanges]) -> State:
    """Returns the state after `changes`, of which no two set one field or overlap in the text."""
    values: list[Any] = []

    def number(value: object) -> int:
        values.append(value)
        return len(values) - 1

    lines = lines_of(base["text"])
    runs: list[int] = []
    edits: list[list[tuple[int, Hunk]]] = [[] for _ in changes]
    at = 0
    for hunk, owner in _bounded(lines, changes):
        runs.append(number(lines[at : hunk.start]))  # even if empty: it keeps neighbours in order
        edits[owner].append((len(runs), hunk))
        if hunk.end > hunk.start:
            runs.append(number(lines[hunk.start : hunk.end]))
        at = hunk.end

    # What nobody changed is left out.
    sets = {name for change in changes for name, _ in change.members}
    fields = {name for change in changes for name in change.fields}
    merged: Doc[Any] = Doc(client_id=1)
    with merged.transaction():
        maps = {n: merged.get(n, type=Map) for n in ([*sets, "fields"] if fields else sets)}
        for name in sets:
            maps[name].update(dict.fromkeys(base.get(name, ()), True))
        for name in fields & base.keys():
            maps["fields"][name] = number(base[name])
        text = merged.get("text", type=Array)
        text.extend(runs)
    start, clock = merged.get_update(), merged.get_state()

    for client, (change, own) in enumerate(zip(changes, edits, strict=True), 2):
        if not (change.fields or change.members or own):
            continue
        side: Doc[Any] = Doc(client_id=client)
        side.apply_update(start)
        with side.transaction():
            for name, value in change.fields.items():
                _set(side.get("fields", type=Map), name, value is not ABSENT, number(value))
            for (name, item), present in change.members.items():
                _set(side.get(name, type=Map), item, present, True)
            array = side.get("text", type=Array)
            for place, hunk in reversed(own):
                if hunk.end > hunk.start:
                    del array[place]
                array.insert(place, number(hunk.lines))
        merged.apply_update(side.get_update(clock))

    state = {name: value for name, value in base.items() if name not in fields | sets}
    if fields:
        state |= {name: values[int(value)] for name, value in maps["fields"].items()}
    state |= {name: items for name in sets if (items := tuple(sorted(maps[name])))}
    order = text.to_py() or ()
    state["text"] = "\n".join([*(line for run in order for line in values[int(run)]), *lines[at:]])
    return cast(State, dict(sorted(state.items())))


def patch(base: Fields, changes: Sequence[SideChanges]) -> State:
    """Returns what `apply` would, without a Yjs document: one merge may need thousands of bases."""
    state, lines = dict(base), lines_of(base["text"])
    for change in changes:
        state.update(change.fields)
    members = {member: now for change in changes for member, now in change.members.items()}
    for name in {name for name, _ in members}:
        items = {*base.get(name, ()), *(item for of, item in members if of == name)}
        state[name] = tuple(sorted(i for i in items if members.get((name, i), True))) or ABSENT
    hunks = sorted(hunk for change in changes for hunk in change.hunks)
    state["text"] = "\n".join(patched(lines, hunks, 0, len(lines)))
    return cast(
        State, {name: value for name, value in sorted(state.items()) if value is not ABSENT}
    )


def _bounded(lines: Sequence[str], changes: Sequence[SideChanges]) -> Iterator[tuple[Hunk, int]]:
    """Yields every side's hunks in the order of the text, each with the index of its side."""
    hunks = sorted((hunk, owner) for owner, change in enumerate(changes) for hunk in change.hunks)
    step = len(hunks) // _MAX_HUNKS + 1
    for first in range(0, len(hunks), step):
        group = [hunk for hunk, _ in hunks[first : first + step]]
        start, end = group[0].start, group[-1].end
        yield Hunk(start, end, tuple(patched(lines, group, start, end))), hunks[first][1]


def _set(target: Map[Any], key: str, present: bool, value: object) -> None:
    if present:
        target[key] = value
    else:
        del target[key]
