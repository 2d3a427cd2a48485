"""Line diffs that are quick on any text, and the same in every version.

Lines that are unique on both sides anchor the match, as in patience diff. What lies between
them gets an exact longest common subsequence, computed on the bits of big integers.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

# Past this many pairs of lines without an anchor, a stretch counts as replaced whole.
MAX_CELLS = 200_000_000
_MAX_DEPTH = 16
# Spelled out, because what `str.isalnum` accepts grows with each Python's Unicode tables.
_PUNCTUATION = " \t!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"


class Hunk(NamedTuple):
    """A change: `lines` replace lines `start` to `end` of the old text."""

    start: int
    end: int
    lines: tuple[str, ...]


def lines_of(text: str) -> list[str]:
    return text.split("\n") if text else []


def diff(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    hunks = []
    at_old = at_new = 0
    for i, j in [*_matches(old, new, 0), (len(old), len(new))]:
        if i > at_old or j > at_new:
            hunks.append(Hunk(at_old, i, tuple(new[at_new:j])))
        at_old, at_new = i + 1, j + 1
    return hunks


def patched(old: Sequence[str], hunks: Iterable[Hunk], start: int, end: int) -> list[str]:
    """Returns lines `start` to `end` after applying hunks that are in order and lie within them."""
    lines: list[str] = []
    for hunk in hunks:
        lines += old[start : hunk.start]
        lines += hunk.lines
        start = hunk.end
    return [*lines, *old[start:end]]


def has_content(line: str) -> bool:
    """Whether a line is more than punctuation, which unrelated passages have in common."""
    return bool(line.strip(_PUNCTUATION))


def interleave(one: Sequence[str], other: Sequence[str]) -> tuple[str, ...]:
    """Returns the lines of both, in order, with those that they share once.

    Layout alone is not shared, or two new sections would be shuffled together at their blank lines.
    """
    lines: list[str] = []
    at_one = at_other = 0
    for _, run in groupby(enumerate(_matches(one, other, 0)), _diagonal):
        (_, (i, j)), *rest = run
        shared = one[i : i + 1 + len(rest)]
        if any(map(has_content, shared)) or len(shared) in (len(one), len(other)):
            lines += (*one[at_one:i], *other[at_other:j], *shared)
            at_one, at_other = i + len(shared), j + len(shared)
    return (*lines, *one[at_one:], *other[at_other:])


def _diagonal(match: tuple[int, tuple[int, int]]) -> tuple[int, int]:
    """Returns a key that is the same for matches that follow each other on both sides."""
    index, (i, j) = match
    return i - index, j - index


def _matches(a: Sequence[str], b: Sequence[str], depth: int) -> list[tuple[int, int]]:
    head = tail = 0
    shortest = min(len(a), len(b))
    while head < shortest and a[head] == b[head]:
        head += 1
    while tail < shortest - head and a[-1 - tail] == b[-1 - tail]:
        tail += 1
    end_a, end_b = len(a) - tail, len(b) - tail
    pairs = [(i, i) for i in range(head)]
    if head < end_a and head < end_b:
        middle = _middle(a[head:end_a], b[head:end_b], depth)
        pairs += [(head + i, head + j) for i, j in middle]
    return pairs + [(end_a + i, end_b + i) for i in range(tail)]


def _middle(a: Sequence[str], b: Sequence[str], depth: int) -> list[tuple[int, int]]:
    if set(a).isdisjoint(b):
        return []
    anchors = _anchors(a, b) if depth < _MAX_DEPTH else []
    if not anchors:
        return longest_common_subsequence(a, b) if len(a) * len(b) <= MAX_CELLS else []
    pairs = []
    at_a = at_b = 0
    for i, j in [*anchors, (len(a), len(b))]:
        if i > at_a and j > at_b:
            between = _matches(a[at_a:i], b[at_b:j], depth + 1)
            pairs += [(at_a + x, at_b + y) for x, y in between]
        pairs.append((i, j))
        at_a, at_b = i + 1, j + 1
    return pairs[:-1]


def _anchors(a: Sequence[str], b: Sequence[str]) -> list[tuple[int, int]]:
    """Returns the longest run, rising on both sides, of lines that each side has once."""
    in_a, in_b = Counter(a), Counter(b)
    place = {line: j for j, line in enumerate(b) if in_b[line] == 1 == in_a[line]}
    pairs = [(i, place[line]) for i, line in enumerate(a) if line in place]
    tops: list[int] = []
    piles: list[int] = []
    before = []
    for index, (_, j) in enumerate(pairs):
        pile = bisect_left(tops, j)
        tops[pile : pile + 1] = [j]
        piles[pile : pile + 1] = [index]
        before.append(piles[pile - 1] if pile else -1)
    run = []
    index = piles[-1] if piles else -1
    while index >= 0:
        run.append(pairs[index])
        index = before[index]
    return run[::-1]


def longest_common_subsequence(a: Sequence[str], b: Sequence[str]) -> list[tuple[int, int]]:
    """Returns index pairs. Bit i of row j is clear where a[i] lengthens the match for b[:j]."""
    if len(a) > len(b):  # every step costs the width of a row
        return [(i, j) for j, i in longest_common_subsequence(b, a)]
    wanted = set(b)
    places: dict[str, int] = {}
    for i, line in enumerate(a):
        if line in wanted:
            places[line] = places.get(line, 0) | 1 << i
    full = (1 << len(a)) - 1
    rows = [full]
    for line in b:
        found = rows[-1] & places.get(line, 0)
        rows.append(((rows[-1] + found) | (rows[-1] - found)) & full)
    pairs = []
    i, j = len(a), len(b)
    while i and j:
        if a[i - 1] == b[j - 1]:
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif rows[j] >> (i - 1) & 1:
            i -= 1
        else:
            j -= 1
    return pairs[::-1]
