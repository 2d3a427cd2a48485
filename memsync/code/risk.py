"""How likely a change is to go wrong, from 0 to 1.

Each factor is on a fixed scale, and not a rank among the repository's files: of three harmless
files none should come out as risky.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from memsync.brain.moves import is_within
from memsync.code.facts import CALLABLE
from memsync.code.graph import Affected
from memsync.code.history import Commit
from memsync.code.roles import is_test
from memsync.code.view import CodeView
from memsync.words import plural

_FAINT = 0.25  # the count of a test or an indirect dependent, where a direct one has 1
_PLAIN = 3  # complexity that adds nothing
_LEVELS = ((0.5, "high"), (0.25, "medium"), (0, "low"))
_SHOWN_ISSUES = 3


class Factor(NamedTuple):
    points: float
    reason: str


class Issue(NamedTuple):
    label: str
    is_direct: bool  # if not, it is only about a folder above


def judged(factors: Sequence[Factor]) -> tuple[float, str, tuple[str, ...]]:
    """The score, its level and the reasons, the weightiest first."""
    score = round(sum(each.points for each in factors), 2)
    reasons = tuple(each.reason for each in sorted(factors, key=lambda each: -each.points))
    return score, next(level for least, level in _LEVELS if score >= least), reasons


def dependents(affected: Sequence[Affected], *, is_code: bool) -> Factor:
    if not affected:
        return Factor(0, "0 dependents" if is_code else "0 dependents known: not indexed code")
    direct = sum(each.depth == 1 for each in affected)
    tests = sum(is_test(each.path) for each in affected)
    close = sum(each.depth == 1 and not is_test(each.path) for each in affected)
    reason = f"{plural(len(affected), 'dependent')}: {direct:,} direct"
    reason += f", {plural(tests, 'test')}" * bool(tests)
    return Factor(_points(0.35, close + _FAINT * (len(affected) - close), half=6), reason)


def churn(commits: Sequence[Commit], path: str) -> Factor:
    if not commits:
        return Factor(0, "churn unknown: 0 commits of history")
    count = sum(any(is_within(each, path) for each in commit.paths) for commit in commits)
    reason = f"churn: changed in {count:,} of the last {plural(len(commits), 'commit')}"
    # One commit wrote it. In a long history, a few changes are few.
    return Factor(_points(0.25, count - 1, half=max(5, len(commits) / 50)), reason)


def complexity(view: CodeView, files: Sequence[str]) -> Factor:
    functions = (
        (symbol.complexity, symbol.qualified, path)
        for path in [each for each in files if not is_test(each)] or files
        for symbol in view.symbols(path)
        if symbol.kind in CALLABLE and symbol.complexity
    )
    if not (worst := max(functions, default=None)):
        return Factor(0, "complexity unknown: 0 functions measured")
    most, name, path = worst
    reason = f"complexity: at most {most:,}, in {name}" + f" ({path})" * (len(files) > 1)
    return Factor(_points(0.2, most - _PLAIN, half=10), reason)


def issues(known: Sequence[Issue]) -> Factor:
    first = sorted(known, key=lambda each: not each.is_direct)[:_SHOWN_ISSUES]
    labels = [each.label for each in first] + ["…"] * (len(known) > len(first))
    reason = plural(len(known), "known issue") + f": {'; '.join(labels)}" * bool(known)
    direct = sum(each.is_direct for each in known)
    return Factor(_points(0.2, direct + min(1, _FAINT * (len(known) - direct)), half=1), reason)


def _points(most: float, amount: float, *, half: float) -> float:
    """They near `most` as the amount grows, and are half of it at `half`."""
    return most * amount / (amount + half) if amount > 0 else 0
