"""Golden cases. Replicas agree only while these hold, so a change here is a change of format.

A `|` is a line break.
"""

import hashlib
import json
from itertools import pairwise
from random import Random

import pytest

from memsync.brain.state import MAX_TEXT
from memsync.brain.threeway import CLASH, combine
from tests.brain.sketch import Sketch, state

ARCHIVED = {"status": "archived"}

# base, one side, the other: what they come to
CLEAN = {
    "distant edits": ("a|b|c", "A|b|c", "a|b|C", "A|b|C"),
    "neighbouring edits": ("a|b", "A|b", "a|B", "A|B"),
    "an edit and a removal": ("a|b|c", "A|b|c", "a|b", "A|b"),
    "an insert before an edit": ("a|b", "a|x|b", "a|B", "a|x|B"),
    "an insert after an edit": ("a|b", "a|x|b", "A|b", "A|x|b"),
    "an insert beside a removal": ("a|b|c", "a|b|x|c", "a|c", "a|x|c"),
    "an equal edit counts once": ("a|b|c|d|e", "A|b|C|d|e", "a|b|C|d|E", "A|b|C|d|E"),
    "an equal insert counts once": ("a|b|c", "A|b|c|x", "a|b|c|x", "A|b|c|x"),
    "an equal removal counts once": ("a|b|c|d", "A|b|d", "a|b|d", "A|b|d"),
    "two inserts at one place": ("a", "a|y", "a|x", "a|x|y"),
    "their shared lines once": ("a", "a|x|s|p", "a|y|s|q", "a|x|y|s|p|q"),
    "one insert within the other": ("a", "a|x", "a|x|y", "a|x|y"),
    "two paragraphs stay apart": ("a", "a||x", "a||y", "a||x||y"),
    "two sections stay whole": ("a", "a||# X||x", "a||# Y||y", "a||# X||x||# Y||y"),
    "two fences stay whole": ("a", "a|```|x|```", "a|```|y|```", "a|```|x|```|```|y|```"),
    "a shared heading keeps its blank lines": ("a", "a||# H||x", "a||# H||y", "a||# H||x|y"),
    "blank lines from both sides": ("a|b|c", "a||b|c", "a|b||c", "a||b||c"),
    "a move and an edit elsewhere": ("a|b|c|d", "b|c|d|a", "a|b|C|d", "b|C|d|a"),
    "a field and the text": ("a", state(title="T"), "A", state("A", title="T")),
    "two fields": ("a", state(title="T"), state(kind="rule"), state(title="T", kind="rule")),
    "one value twice": ("a", state(key="k"), state("A", key="k"), state("A", key="k")),
    "a field removed": (state(title="T"), "a", state("A", title="T"), "A"),
    "tags": (
        state(tags=["a", "b"]),
        state(tags=["b", "c"]),
        state(tags=["a", "b", "c", "d"]),
        state(tags=["b", "c", "d"]),
    ),
    "globs": (state(files=["x", "y"]), state(files=["x"]), state(files=["y"]), "a"),
    "unknown fields": (
        state(size=1),
        state(size=2**62),
        state(size=1, more={"k": (1, None)}),
        state(size=2**62, more={"k": (1, None)}),
    ),
    "both archive": ("a", state("A", **ARCHIVED), state(**ARCHIVED), state("A", **ARCHIVED)),
    "a restore and an edit": (state(**ARCHIVED), "a", state("A", **ARCHIVED), "A"),
    "no ancestor, one text": (None, state(tags=["x"]), state(key="k"), state(tags=["x"], key="k")),
}

# base, one side, the other: what taking each gives
CONFLICTS = {
    "one line edited twice": ("t 30", "t 60", "t 10", "t 60", "t 10"),
    "the clean part is kept": ("a|b|c|d|e", "A|b|x|d|e", "a|b|y|d|E", "A|b|x|d|E", "A|b|y|d|E"),
    "an edit and its removal": ("a|b|c", "a|B|c", "a|c", "a|B|c", "a|c"),
    "overlapping edits": ("a|b|c|d", "X|c|d", "a|Y|d", "X|c|d", "a|Y|d"),
    "an insert inside a removal": ("a|b|c|d", "a|d", "a|b|x|c|d", "a|d", "a|b|x|c|d"),
    "one line added in two places": ("a|b", "x|a|b", "a|b|x", "x|a|b", "a|b|x"),
    "an emoji added in two places": ("a|b", "✅|a|b", "a|b|✅", "✅|a|b", "a|b|✅"),
    "two lines added in two orders": ("a", "a|x|y", "a|y|x", "a|x|y", "a|y|x"),
    "a line moved and removed": ("a|b|c|d", "b|c|d|a", "b|c|d", "b|c|d|a", "b|c|d"),
    "a line moved and edited": ("a|b|c|d", "b|c|d|a", "A|b|c|d", "b|c|d|a", "A|b|c|d"),
    "a line moved two ways": ("a|b|c|d|e", "b|c|a|d|e", "b|c|d|e|a", "b|c|a|d|e", "b|c|d|e|a"),
    "each removes one of two copies": ("x|a|x", "a|x", "x|a", "a|x", "x|a"),
    "nothing would be left": ("a|b", "a", "b", "a", "b"),
    "only a blank line would be left": ("a||b|c", "a||b", "|c", "a||b", "|c"),
    "one field set twice": (
        "a",
        state("A", title="X"),
        state(title="Y"),
        state("A", title="X"),
        state("A", title="Y"),
    ),
    "a field set and removed": (state(key="k"), "a", state(key="j"), "a", state(key="j")),
    "a key removed and extended": (
        state(key="k"),
        "a",
        state(key="k", mode="extend"),
        "a",
        state(key="k", mode="extend"),
    ),
    "an archive and an edit": ("a", state(**ARCHIVED), "A", state("A", **ARCHIVED), "A"),
    "a supersede and a tag": (
        "a",
        state(status="superseded"),
        state(tags=["t"]),
        state(status="superseded", tags=["t"]),
        state(tags=["t"]),
    ),
    "no ancestor, two texts": (None, "a|b", "a|b|c", "a|b", "a|b|c"),
}


def whole(content):
    return state(content) if isinstance(content, str) else content


def fan(base, *sides):
    sketch = Sketch()
    parents = () if base is None else (sketch.add(base),)
    return sketch, [sketch.add(side, *parents) for side in sides]


def either_way(base, one, other):
    """The case with each side as the lower id. A salt changes ids, and nothing else."""
    found = {}
    for salt in "abcdefghijklmnopqrstuvwxyz":
        sketch = Sketch()
        parents = () if base is None else (sketch.add(base),)
        ids = [sketch.add(side, *parents, salt=salt) for side in (one, other)]
        found[ids[0] < ids[1]] = sketch, ids
    return found[True], found[False]


@pytest.mark.parametrize("name", CLEAN)
def test_these_merge_cleanly(name):
    *case, expected = CLEAN[name]
    for sketch, _ in either_way(*case):
        assert sketch.merge() == (whole(expected), False)


@pytest.mark.parametrize("name", CONFLICTS)
def test_these_conflict_and_take_prefers_a_side_only_where_they_clash(name):
    base, one, other, *expected = CONFLICTS[name]
    for sketch, ids in either_way(base, one, other):
        assert sketch.merge().disputed
        assert [sketch.take(id_) for id_ in ids] == [whole(each) for each in expected]


def test_a_merge_that_would_pass_the_size_limit_is_a_conflict():
    sketch, ids = fan("a", "x" * (MAX_TEXT // 2) + "|a", "a|" + "y" * (MAX_TEXT // 2))
    assert sketch.merge().disputed
    assert sketch.take(ids[0]) == sketch.state(ids[0])


def test_three_heads_merge_cleanly():
    sketch, _ = fan("a|b|c", "A|b|c|x", "a|B|c|y", "a|b|C|z")
    assert sketch.merge() == (state("A|B|C|z|x|y"), False)


@pytest.mark.parametrize(
    ("sides", "expected"),
    [
        (["x|b|c", "y|b|c", "z|b|C"], ["x|b|C", "y|b|C", "z|b|C"]),
        (["x|b|c", "y|b|c", "a|b|C"], ["x|b|C", "y|b|C", "a|b|C"]),
        (["x|b|c", "y|b|p", "a|b|q"], ["x|b|c", "y|b|p", "a|b|q"]),
        (
            [state("a|b|c", title="X"), state("a|b|c", title="Y"), "A|b|c"],
            [state("A|b|c", title="X"), state("A|b|c", title="Y"), "A|b|c"],
        ),
        (
            [state("a|b|c", **ARCHIVED), "A|b|c", "a|b|C"],
            [state("A|b|C", **ARCHIVED), "A|b|C", "A|b|C"],
        ),
    ],
)
def test_taking_one_of_three_keeps_what_it_has_wherever_any_two_clash(sides, expected):
    sketch, ids = fan("a|b|c", *sides)
    assert sketch.merge().disputed
    assert [sketch.take(id_) for id_ in ids] == [whole(each) for each in expected]


def test_identical_edits_from_different_parents_count_once():
    sketch, (one, other) = fan("a|b|c", "A|b|c", "a|B|c")
    sketch.add("A|b|c|x", one)
    sketch.add("a|B|c|x", other)
    assert sketch.merge() == (state("A|B|c|x"), False)


def test_the_base_of_a_criss_cross_is_the_merge_of_both_ancestors():
    sketch, ids = fan("a|b|c", "a|x|b|c", "a|b|c|y")
    sketch.add("a|b|c|y", *ids)
    sketch.add("a|x|b|c", *ids)
    assert sketch.merge() == (state("a|b|c"), False)


@pytest.mark.parametrize("resolves", [True, False])
def test_sides_that_differ_over_a_disputed_base_conflict(resolves):
    sketch, ids = fan("a|b|c", "x|b|c", "y|b|c")
    sides = [sketch.add(text, *ids, resolves=resolves) for text in ("x|b|c", "y|b|C")]
    assert sketch.merge().disputed
    assert [sketch.take(side) for side in sides] == [state("x|b|C"), state("y|b|C")]


def test_resolves_that_agree_are_no_conflict():
    sketch, (x, y) = fan("a", "x", "y")
    sketch.add("x", x, y, resolves=True)
    sketch.add("x", x, sketch.add("z", y), resolves=True)
    assert sketch.merge() == (state("x"), False)


def test_two_resolves_of_different_conflicts_conflict_though_their_lines_would_merge():
    sketch, (a, x, y) = fan("a|b|c", "A|b|C", "x|b|c", "a|b|y")
    sketch.add("x|b|C", a, x, resolves=True)
    sketch.add("A|b|y", a, y, resolves=True)
    assert sketch.merge().disputed


def test_edits_after_one_resolve_merge_cleanly():
    sketch, ids = fan("a|b|c", "x|b|c", "y|b|c")
    settled = sketch.add("x|b|c", *ids, resolves=True)
    sketch.add("x|B|c", settled)
    sketch.add("x|b|C", settled)
    assert sketch.merge() == (state("x|B|C"), False)


def test_a_resolve_merges_with_a_late_edit_of_the_losing_side():
    sketch, (x, y) = fan("a|b|c", "x|b|c", "y|b|c")
    sketch.add("x|b|c", x, y, resolves=True)
    sketch.add("y|b|C", y)
    assert sketch.merge() == (state("x|b|C"), False)


def test_an_archive_meets_a_resolve_that_changed_nothing():
    sketch, (x, y) = fan("a", "x", "y")
    sketch.add("x", x, y, resolves=True)
    sketch.add(state("x", **ARCHIVED), x)
    assert sketch.merge().disputed


def test_a_criss_cross_deeper_than_the_stack_merges():
    sketch, heads = fan("a 0|-|b 0", "a 1|-|b 0", "a 0|-|b 1")
    for n in range(1, 1100):
        heads = [sketch.add(f"a {n + i}|-|b {n + 1 - i}", *heads) for i in (0, 1)]
    assert sketch.merge() == (state("a 1100|-|b 1100"), False)


@pytest.mark.parametrize("count", [63, 64, 65, 200, 3001])
def test_any_number_of_hunks_from_both_sides_land_in_place(count):
    def text(*sides):
        changes = ("new {}|old {}", "old {}|more {}", "", "changed {}")
        rows = ((changes[n % 4] if n % 3 in sides else "old {}", n) for n in range(count))
        return "|".join(f"keep {n}|{row.format(n, n)}".rstrip("|") for row, n in rows)

    sketch, _ = fan(text(), text(0), text(1, 2))
    assert sketch.merge() == (state(text(0, 1, 2)), False)


def corpus():
    """Histories with repeated lines. Only `Random.random` is the same in every Python."""
    for seed in range(250):
        roll = Random(seed).random

        def pick(items, roll=roll):
            return items[int(roll() * len(items))]

        words = ["", "}", *"abcdefghijklmnopqrstuvwxyz"[: pick([3, 26])]]
        sketch = Sketch()
        ids = [sketch.add("|".join(["top", *(pick(words) for _ in range(12))]))]
        for _ in range(pick([2, 3, 5, 8])):
            parents = {pick(ids) for _ in range(pick([1, 1, 2]))}
            old = sketch.state(min(parents))
            lines = old["text"].split("\n")
            at = pick(range(1, len(lines) + 1))
            lines[at : at + pick([0, 0, 1, 2])] = [pick(words) for _ in range(pick([0, 1, 1, 3]))]
            fields = pick([{}] * 12 + [{"title": pick("XY")}, {"tags": [pick("st")]}, ARCHIVED])
            new = state(**{**old, **fields, "text": "\n".join(lines)})
            ids.append(sketch.add(new, *parents, resolves=len(parents) > 1 and roll() < 0.3))
        yield sketch


def test_a_base_is_patched_to_what_the_document_would_give():
    pairs = [(sketch, *pair) for sketch in corpus() for pair in pairwise(sketch.revisions)]
    sides = [[s.state(id_) for id_ in (next(iter(s.revisions)), a, b)] for s, a, b in pairs]
    sides += [[state(s) if isinstance(s, str) else s for s in case[:3]] for case in CLEAN.values()]
    for three in sides:
        assert combine(*three, as_base=True) == combine(*three)


def test_a_seeded_corpus_of_merges_gives_the_frozen_results():
    results = []
    for sketch in corpus():
        merged = sketch.merge()
        taken = [sketch.take(head) for head in sketch.heads()] if merged.disputed else []
        results.append([merged.disputed, taken or [merged.state]])
    frozen = json.dumps(results, sort_keys=True)
    assert json.dumps(CLASH).strip('"') not in frozen
    assert 50 < sum(disputed for disputed, _ in results) < 200
    assert hashlib.sha256(frozen.encode()).hexdigest()[:32] == "4865ad6173ce6ffbf46f6f346e2077b4"
