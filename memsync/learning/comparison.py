"""Compares models and budgets by their outcomes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median
from typing import Any, TypeVar

from memsync.brain.entry import iso
from memsync.learning.results import BudgetAdvice, ModelRecord
from memsync.usage.ledger import Judgement

K = TypeVar("K")

_MIN_OUTCOMES = 5  # outcomes, before a rate is compared with another
_Z = 1.96  # for 95%
_RATE_TOLERANCE = 0.05  # a rate of success this close to the best counts as equal
_BUDGET_STEP = 500  # tokens
_WINDOW, _MAX_POINTS = 20, 200


def models(outcomes: Iterable[Judgement]) -> list[ModelRecord]:
    """Returns each model's record by kind of task, the best first.

    A model is marked `best` only if its confidence interval is above those of all the others.
    """
    records = []
    for kind, of_kind in sorted(_grouped(outcomes, lambda each: each.kind).items()):
        found = [_model(kind, *pair) for pair in _grouped(of_kind, lambda each: each.model).items()]
        found.sort(key=lambda each: (-each.low, each.model or ""))
        rivals = [each for each in found if each.model and each.outcomes >= _MIN_OUTCOMES]
        if len(rivals) > 1 and all(rivals[0].low > each.high for each in rivals[1:]):
            found[found.index(rivals[0])] = rivals[0]._replace(best=True)
        records += found
    return records


def budgets(outcomes: Iterable[Judgement]) -> list[BudgetAdvice]:
    """Recommends a budget for each kind of task."""
    advice = []
    for kind, of_kind in sorted(_grouped(outcomes, lambda each: each.kind).items()):
        budget, reason = _budget(of_kind)
        advice.append(BudgetAdvice(kind=kind, outcomes=len(of_kind), budget=budget, reason=reason))
    return advice


def curve(outcomes: Iterable[Judgement]) -> list[dict[str, Any]]:
    """Returns points of the recent rate of success against the number of outcomes so far."""
    ordered = sorted(outcomes, key=lambda each: each.time)
    step = max(1, math.ceil(len(ordered) / _MAX_POINTS))
    return [
        {
            "time": iso(ordered[count - 1].time),
            "outcomes": count,
            "success_rate": round(_rate(ordered[max(0, count - max(_WINDOW, step)) : count]), 4),
            "policy_version": ordered[count - 1].policy,
        }
        for count in reversed(range(len(ordered), 0, -step))
    ]


def _model(kind: str, model: str | None, some: Sequence[Judgement]) -> ModelRecord:
    count, rate = len(some), _rate(some)
    # Wilson's interval, which is sound even for a handful of outcomes.
    middle = (rate * count + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(rate * (1 - rate) * count + _Z**2 / 4) / (count + _Z**2)
    tokens = [each.tokens for each in some if each.tokens is not None]
    return ModelRecord(
        kind=kind,
        model=model,
        outcomes=count,
        success_rate=round(rate, 4),
        low=round(max(0.0, middle - reach), 4),
        high=round(min(1.0, middle + reach), 4),
        tokens=round(median(tokens)) if tokens else None,
        best=False,
    )


def _budget(some: Sequence[Judgement]) -> tuple[int | None, str]:
    tried = _grouped(some, lambda each: each.budget)
    rates = {budget: _rate(each) for budget, each in tried.items() if len(each) >= _MIN_OUTCOMES}
    if not rates:
        return None, f"too few outcomes: it takes {_MIN_OUTCOMES} at one budget"
    budget = min(
        each for each, rate in rates.items() if rate >= max(rates.values()) - _RATE_TOLERANCE
    )
    sizes = [each.packet_tokens for each in tried[budget] if each.is_success]
    said = f"{len(sizes):,} of {len(tried[budget]):,} succeeded at {budget:,}"
    if not sizes:
        return None, f"{said}; try another budget"
    if len(rates) > 1:
        return budget, f"{said}, the least of {len(rates)} budgets to do about as well as any"
    if (enough := (max(sizes) * 5 // 4 // _BUDGET_STEP + 1) * _BUDGET_STEP) < budget:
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
