"""Models and budgets side by side, with no more certainty than the outcomes give."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median
from typing import Any, TypeVar

from memsync.brain.entry import iso
from memsync.usage.ledger import Judgement

K = TypeVar("K")
Row = dict[str, Any]

_ENOUGH = 5  # outcomes, before a rate is compared with another
_Z = 1.96  # for 95%
_AS_GOOD, _STEP = 0.05, 500
_WINDOW, _MOST_POINTS = 20, 200


def models(outcomes: Iterable[Judgement]) -> list[Row]:
    """By kind of task, the best first. It is `best` only if its interval clears all the others."""
    rows = []
    for kind, of_kind in sorted(_grouped(outcomes, lambda each: each.kind).items()):
        found = [_model(kind, *pair) for pair in _grouped(of_kind, lambda each: each.model).items()]
        found.sort(key=lambda row: (-row["low"], row["model"] or ""))
        first, *rest = [row for row in found if row["model"] and row["outcomes"] >= _ENOUGH] or [{}]
        first["best"] = bool(rest) and all(first["low"] > row["high"] for row in rest)
        rows += found
    return rows


def budgets(outcomes: Iterable[Judgement]) -> list[Row]:
    kinds = sorted(_grouped(outcomes, lambda each: each.kind).items())
    advice = ((kind, len(some), *_budget(some)) for kind, some in kinds)
    return [dict(zip(("kind", "outcomes", "budget", "reason"), a, strict=True)) for a in advice]


def curve(outcomes: Iterable[Judgement]) -> list[Row]:
    """After so many outcomes, the rate of success of the latest few."""
    ordered = sorted(outcomes, key=lambda each: each.time)
    step = max(1, math.ceil(len(ordered) / _MOST_POINTS))
    return [
        {
            "time": iso(ordered[count - 1].time),
            "outcomes": count,
            "success_rate": round(_rate(ordered[max(0, count - max(_WINDOW, step)) : count]), 4),
            "policy": ordered[count - 1].policy,
        }
        for count in reversed(range(len(ordered), 0, -step))
    ]


def _model(kind: str, model: str | None, some: Sequence[Judgement]) -> Row:
    count, rate = len(some), _rate(some)
    # Wilson's interval, which stays honest for a handful of outcomes.
    middle = (rate * count + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(rate * (1 - rate) * count + _Z**2 / 4) / (count + _Z**2)
    tokens = [each.tokens for each in some if each.tokens is not None]
    return {
        "kind": kind,
        "model": model,
        "outcomes": count,
        "success_rate": round(rate, 4),
        "low": round(max(0.0, middle - reach), 4),
        "high": round(min(1.0, middle + reach), 4),
        "tokens": round(median(tokens)) if tokens else None,
        "best": False,
    }


def _budget(some: Sequence[Judgement]) -> tuple[int | None, str]:
    tried = _grouped(some, lambda each: each.budget)
    rates = {budget: _rate(each) for budget, each in tried.items() if len(each) >= _ENOUGH}
    if not rates:
        return None, f"too few outcomes: it takes {_ENOUGH} at one budget"
    budget = min(each for each, rate in rates.items() if rate >= max(rates.values()) - _AS_GOOD)
    sizes = [each.packet_tokens for each in tried[budget] if each.is_success]
    said = f"{len(sizes):,} of {len(tried[budget]):,} succeeded at {budget:,}"
    if not sizes:
        return None, f"{said}; try another budget"
    if len(rates) > 1:
        return budget, f"{said}, the least of {len(rates)} budgets to do about as well as any"
    if (enough := (max(sizes) * 5 // 4 // _STEP + 1) * _STEP) < budget:
        return enough, f"{said}, with packets of at most {max(sizes):,} tokens"
    return budget, f"{said}; no other budget has enough outcomes to compare"


def _rate(some: Sequence[Judgement]) -> float:
    return fmean(each.is_success for each in some)


def _grouped(
    outcomes: Iterable[Judgement], key: Callable[[Judgement], K]
) -> dict[K, list[Judgement]]:
    groups = defaultdict(list)
    for each in outcomes:
        groups[key(each)].append(each)
    return groups
