"""One step of a merge: two states and their base, and where the two clash.

Where they clash, the result holds CLASH, which no real field or line can be. When that result
is the base of a later step, both sides have changed the place, so they clash again unless they
settled it alike. With `prefer_left`, the left side's value stands there instead.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from memsync.brain.diff import Hunk, diff, has_content, interleave, lines_of, patched
from memsync.brain.document import ABSENT, SideChanges, apply, patch
from memsync.brain.evidence import without_facts
from memsync.brain.state import MAX_TEXT, SETS, Fields, State, field

CLASH = "\0"
_RETIRED = ("archived", "superseded")
_NOT_FIELDS = {"text", *SETS}


def combine(
    base: Fields | None,
    left: State,
    right: State,
    *,
    resolved: tuple[bool, bool] = (False, False),
    prefer_left: bool = False,
    as_base: bool = False,
) -> tuple[State, bool]:
    """Returns the merged state, and whether anything clashed.

    `resolved` says of each side whether it holds a resolve that the other lacks. With `as_base`
    the result is only for another step to start from.
    """
    if base is None:
        base = {"text": left["text"] if left["text"] == right["text"] else CLASH}
    fields = [_field_changes(base, side) for side in (left, right)]
    clashing = {
        name
        for name, value in fields[1].items()
        if value == CLASH or fields[0].get(name, value) != value
    }
    for one, other, resolves in ((left, right, resolved[1]), (right, left, resolved[0])):
        retired = field(one, "status") in _RETIRED and one.get("status") != base.get("status")
        is_edited = without_facts(other) != without_facts(base)  # a confirmation is no edit
        if retired and other.get("status") != one["status"] and (is_edited or resolves):
            clashing.add("status")
        # A mode says what to do with a key, so it cannot be set while the key is taken away.
        if "key" in base and "key" not in one and other.get("mode") not in (None, base.get("mode")):
            clashing |= {"key", "mode"}
    fields[1] = {k: v for k, v in fields[1].items() if k not in clashing and k not in fields[0]}
    if not prefer_left:
        fields[0] |= dict.fromkeys(clashing, CLASH)
    members = [_member_changes(base, side) for side in (left, right)]
    members[1] = {item: now for item, now in members[1].items() if item not in members[0]}
    hunks, text_clashed = _text_changes(base["text"], left["text"], right["text"], prefer_left)
    changes = [SideChanges(*parts) for parts in zip(fields, members, hunks, strict=True)]
    return (patch if as_base else apply)(base, changes), text_clashed or bool(clashing)


def _field_changes(base: Fields, side: Fields) -> dict[str, Any]:
    names = (base.keys() | side.keys()) - _NOT_FIELDS
    return {n: side.get(n, ABSENT) for n in names if side.get(n, ABSENT) != base.get(n, ABSENT)}


def _member_changes(base: Fields, side: Fields) -> dict[tuple[str, str], bool]:
    changes: dict[tuple[str, str], bool] = {}
    for name in (name for name in SETS if base.get(name) != side.get(name)):
        before, after = set(base.get(name, ())), set(side.get(name, ()))
        changes |= {(name, item): item in after for item in before ^ after}
    return changes


def _text_changes(
    base: str, left: str, right: str, prefer_left: bool
) -> tuple[tuple[list[Hunk], list[Hunk]], bool]:
    """Returns each side's hunks, made distinct and free of overlaps, and whether any clashed."""
    old = lines_of(base)
    ours = diff(old, left_lines := lines_of(left))
    if right in (base, left):
        return (ours, []), False
    theirs = diff(old, right_lines := lines_of(right))
    suspect = {CLASH}
    # The second pass sets aside the hunks whose lines came out miscounted in the first.
    for _ in range(2):
        hunks, clashed = _split_hunks(old, ours, theirs, suspect, prefer_left)
        lines = patched(old, sorted(hunks[0] + hunks[1]), 0, len(old))
        text = "\n".join(lines)
        # Too long or all gone: nobody could have saved this, nor could they archive it.
        if len(text.encode()) > MAX_TEXT + 2 * lines.count(CLASH) or (
            left and right and not text.strip()
        ):
            break
        if not clashed and _touched(old, ours).isdisjoint(_touched(old, theirs)):
            return hunks, False  # no line's count is changed by both
        wrong = set(_miscounted((lines, old, left_lines, right_lines), clashed, prefer_left))
        if not wrong:
            return hunks, clashed
        suspect |= wrong
    return (ours if prefer_left else [Hunk(0, len(old), (CLASH,))], []), True


def _split_hunks(
    old: Sequence[str], ours: list[Hunk], theirs: list[Hunk], suspect: set[str], prefer_left: bool
) -> tuple[tuple[list[Hunk], list[Hunk]], bool]:
    kept: tuple[list[Hunk], list[Hunk]] = ([], [])
    clashed = False
    for group in _overlapping(ours, set(theirs) - set(ours)):
        hunks = [hunk for hunk, _ in group]
        start, end = hunks[0].start, max(hunk.end for hunk in hunks)
        touched = {line for hunk in hunks for line in hunk.lines}
        touched.update(line for line in old[start:end] if line != CLASH)
        if suspect.isdisjoint(touched) and len(group) == 1:
            kept[group[0][1]].append(hunks[0])
        elif suspect.isdisjoint(touched) and start == end:
            kept[0].append(Hunk(start, end, interleave(hunks[0].lines, hunks[1].lines)))
        else:
            clashed = True
            mine = [hunk for hunk, side in group if side == 0]
            kept[0].extend(mine if prefer_left else [Hunk(start, end, (CLASH,))])
    return kept, clashed


def _overlapping(ours: list[Hunk], theirs: set[Hunk]) -> list[list[tuple[Hunk, int]]]:
    """Groups the hunks that share a line, or insert at one place. Neighbours stay apart."""
    groups: list[list[tuple[Hunk, int]]] = []
    end = -1
    for hunk, side in sorted([*((h, 0) for h in ours), *((h, 1) for h in theirs)]):
        if groups and (hunk.start < end or hunk.end == groups[-1][0][0].start):
            groups[-1].append((hunk, side))
        else:
            groups.append([(hunk, side)])
        end = max(end, hunk.end)
    return groups


def _touched(old: Sequence[str], hunks: list[Hunk]) -> set[str]:
    """Returns the lines that the hunks add or remove."""
    return {line for start, end, lines in hunks for line in (*old[start:end], *lines)}


def _miscounted(texts: Iterable[list[str]], clashed: bool, prefer_left: bool) -> Iterable[str]:
    """Yields the lines that appear more or less often than both sides' edits imply."""
    merged, base, left, right = map(Counter, texts)
    for line in base.keys() | left.keys() | right.keys():
        before = base.get(line, 0)
        ours, theirs = left.get(line, 0) - before, right.get(line, 0) - before
        # Where both add a line, or both remove it, it is one change that they both made.
        implied = before + (max(ours, theirs, key=abs) if ours * theirs > 0 else ours + theirs)
        if merged.get(line, 0) == implied or not has_content(line):
            continue  # blank lines, rules and brackets may well come from both sides
        if not clashed or (merged[line] != left[line] if prefer_left else merged[line] > implied):
            yield line
