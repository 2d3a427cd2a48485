"""How people's verdicts on a rule's proposals change its confidence."""

from __future__ import annotations

from collections import Counter, defaultdict

from memsync.brain.proposals import Terms
from memsync.brain.view import View

VIA = "agent:"
_FACTORS = {"approved": 1.05, "dismissed": 0.9, "incorrect": 0.7}
_MOST, _MUTED_UNDER = 1.25, 0.4
_MOST_APPROVALS = 20  # or a long good record would outweigh any number of recent mistakes


def verdicts(view: View) -> dict[tuple[str, str], Counter[str]]:
    """By agent and rule."""
    found: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in view.judged():
        if (via := Terms.of(row.state).via).startswith(VIA):
            found[via.removeprefix(VIA), str(row.state["rule"])][str(row.state["verdict"])] += 1
    return found


def weight(counts: Counter[str]) -> float:
    """What the rule's own confidence is multiplied by."""
    product = 1.0
    for verdict, factor in _FACTORS.items():
        count = counts[verdict]
        product *= factor ** (min(count, _MOST_APPROVALS) if factor > 1 else count)
    return round(min(product, _MOST), 3)


def is_muted(counts: Counter[str]) -> bool:
    return weight(counts) < _MUTED_UNDER
