"""Candidate rules, from what was in the packets that failed and in those that did not."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import StatisticsError, correlation, fmean

from memsync.context.policy import Key, Weights
from memsync.learning.results import Tried
from memsync.usage.ledger import Use

_DECISIVE, _LOW_RATE = 5, 0.25
_OF_A_SIGNATURE = 0.25  # of a body's part in an outcome
_LEAST_TASKS, _CLEAR = 10, 2.0  # for any weight; standard errors
_LIGHTEST, _HEAVIEST, _LEAST_STEP = 0.5, 2.0, 0.15

Judged = Sequence[tuple[Use, bool]]


def candidates(judged: Judged, current: Weights) -> list[Tried]:
    """Suppressions, then weights; of each, the best supported first."""
    return [*_suppressions(judged, current), *_weights(judged, current)]


def _suppressions(judged: Judged, current: Weights) -> Iterator[Tried]:
    parts: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for use, is_success in judged:
        # Overloads share a subject, and one outcome must not count for each of them.
        shown = sorted((c for c in use.credits if not c.is_protected), key=lambda c: c.is_whole)
        for subject, is_whole in {c.subject: c.is_whole for c in shown}.items():
            parts[subject].append((1 if is_whole else _OF_A_SIGNATURE, is_success))
    low = {
        subject: sum(part for part, is_success in seen if not is_success)
        for subject, seen in parts.items()
        if len(seen) >= _DECISIVE
        and fmean([won for _, won in seen], [part for part, _ in seen]) <= _LOW_RATE
    }
    held = {subject for type_, subject in current if type_ == "item"}
    for subject in sorted(held ^ low.keys(), key=lambda each: (-low.get(each, math.inf), each)):
        won, count = sum(won for _, won in parts[subject]), len(parts[subject])
        evidence = f"{won:,} of {count:,} packets with it succeeded"
        yield Tried(type="item", subject=subject, weight=float(subject in held), evidence=evidence)


def _weights(judged: Judged, current: Weights) -> Iterator[Tried]:
    """Where a larger share of a packet's tokens goes with more success, or with less."""
    shares, rates = _by_task(judged)
    if len(rates) < _LEAST_TASKS:
        return
    found: dict[Key, tuple[float, float, str]] = {}
    for key, count in Counter(key for each in shares for key in each).items():
        share = [each.get(key, 0) for each in shares]
        try:
            clarity = abs(correlation(share, rates)) * math.sqrt(len(rates))
            within, without = fmean(rates, share), fmean(rates, [1 - each for each in share])
        except StatisticsError:  # one of them never varies
            continue
        if count >= _DECISIVE and clarity >= _CLEAR:
            weight = round(min(max(within / max(without, 0.01), _LIGHTEST), _HEAVIEST), 2)
            evidence = f"{within:.0%} success against {without:.0%}, over {count:,} tasks"
            found[key] = clarity, weight, evidence
    for key in current.keys() - found.keys():
        if key[0] != "item":
            found[key] = 0, 1.0, "outcomes no longer bear it out"
    for key in sorted(found, key=lambda each: (-found[each][0], each)):
        _, weight, evidence = found[key]
        if (weight == 1 and key in current) or abs(weight - current.get(key, 1)) >= _LEAST_STEP:
            yield Tried(type=key[0], subject=key[1], weight=weight, evidence=evidence)


def _by_task(judged: Judged) -> tuple[list[dict[Key, float]], list[float]]:
    """Each task's shares and its rate of success. Retries of one task are not more evidence."""
    tasks: dict[tuple[str, str], list[tuple[Use, bool]]] = defaultdict(list)
    for use, is_success in judged:
        tasks[use.task, use.path].append((use, is_success))
    shares = []
    for tries in tasks.values():
        credits = [credit for use, _ in tries for credit in use.credits]
        tokens: Counter[Key] = Counter()
        for credit in credits:
            for key in () if credit.is_protected else credit.keys[1:]:
                tokens[key] += credit.tokens
        whole = sum(credit.tokens for credit in credits) or 1
        shares.append({key: count / whole for key, count in tokens.items()})
    return shares, [fmean(won for _, won in tries) for tries in tasks.values()]
