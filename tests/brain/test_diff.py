from random import Random

import pytest

from memsync.brain import diff as module
from memsync.brain.diff import Hunk, diff, has_content, interleave, lines_of, patched


def pairs(count, longest):
    random = Random(1)
    for _ in range(count):
        words = ["", *"abcdefghijklmnopqrstuvwxyz"[: random.choice((1, 2, 5, 26))]]
        yield [random.choices(words, k=random.randint(0, longest)) for _ in range(2)]


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(line in rest for line in part)


def longest_common(a, b):
    row = [0] * (len(b) + 1)
    for x in a:
        above, row = row, [0]
        for j, y in enumerate(b):
            row.append(above[j] + 1 if x == y else max(above[j + 1], row[j]))
    return row[-1]


@pytest.mark.parametrize("cells", [module.MAX_CELLS, 20])
def test_hunks_turn_the_old_text_into_the_new_and_never_touch(cells, monkeypatch):
    monkeypatch.setattr(module, "MAX_CELLS", cells)
    for old, new in pairs(1500, 40):
        hunks, lines, after = diff(old, new), list(old), len(old) + 1
        for start, end, inserted in reversed(hunks):
            assert start <= end < after and (inserted or start < end)
            lines[start:end], after = inserted, start
        assert lines == new == patched(old, hunks, 0, len(old))


def test_the_common_subsequence_is_a_longest_one():
    for a, b in pairs(1500, 14):
        found = module.longest_common_subsequence(a, b)
        assert all(a[i] == b[j] for i, j in found)
        assert all(list(side) == sorted(set(side)) for side in zip(*found, strict=True))
        assert len(found) == longest_common(a, b)


def test_a_diff_of_lines_that_are_all_different_is_a_shortest_one():
    random = Random(2)
    for _ in range(500):
        old, new = (random.sample("abcdefghijkl", random.randint(0, 12)) for _ in range(2))
        removed = sum(hunk.end - hunk.start for hunk in diff(old, new))
        assert len(old) - removed == longest_common(old, new)


def test_small_changes_to_a_repetitive_text_stay_small():
    old = ["x", "y"] * 2000
    new = [*old[:10], "one", *old[10:3990], "two", *old[3990:]]
    assert diff(old, new) == [Hunk(10, 10, ("one",)), Hunk(3990, 3990, ("two",))]


def test_interleaving_keeps_both_in_order_and_adds_nothing():
    for one, other in pairs(1500, 8):
        both = interleave(one, other)
        assert is_subsequence(one, both) and is_subsequence(other, both)
        assert all(both.count(line) <= one.count(line) + other.count(line) for line in both)
        assert interleave(one, one) == tuple(one)


def test_only_a_line_feed_ends_a_line():
    assert lines_of("") == []
    assert lines_of("a\u2028b\x0c\n\nc") == ["a\u2028b\x0c", "", "c"]


def test_what_counts_as_layout_does_not_depend_on_the_unicode_version():
    assert not any(map(has_content, ["", " \t", "```", "---", "});", "|:-|-:|"]))
    assert all(map(has_content, ["a", "- 1", "語", "✅", "\U00031350", "\U000e0fff"]))
