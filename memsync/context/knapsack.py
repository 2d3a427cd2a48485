"""Solves a multiple-choice knapsack: the most worth in a budget, with at most one form an offer."""

from __future__ import annotations

from collections.abc import Sequence

from memsync.context.packet import Form, Offer

_MAX_COLUMNS = 400  # the table's width; a larger budget is counted in steps of several tokens


def fit(offers: Sequence[Offer], budget: int) -> list[Form]:
    """Chooses forms, in the offers' order. It is exact for a small budget, and rounds otherwise."""
    if budget <= 0:
        return []
    fullest = [max(offer, key=lambda each: (each.worth, -each.tokens)) for offer in offers]
    if sum(each.tokens for each in fullest) <= budget:
        return fullest
    step = -(-budget // _MAX_COLUMNS)
    width = budget // step
    rows = [[0.0] * (width + 1)]
    for offer in offers:
        row = before = rows[-1]
        for each in offer:
            if (cost := -(-each.tokens // step)) <= width:
                worth = each.worth
                pairs = zip(row[cost:], before, strict=False)
                row = row[:cost] + [a if a >= b + worth else b + worth for a, b in pairs]
        rows.append(row)
    chosen: list[Form | None] = [None] * len(offers)
    for at in reversed(range(len(offers))):
        for each in offers[at] if rows[at + 1][width] > rows[at][width] else ():
            left = width - -(-each.tokens // step)
            if left >= 0 and rows[at][left] + each.worth == rows[at + 1][width]:
                chosen[at], width = each, left
                break
    return _topped_up(offers, chosen, budget)


def _topped_up(offers: Sequence[Offer], chosen: list[Form | None], budget: int) -> list[Form]:
    """Spends the tokens that the rounding left."""
    room = budget - sum(each.tokens for each in chosen if each)
    forms = [(each, at) for at, offer in enumerate(offers) for each in offer]
    for each, at in sorted(forms, key=lambda pair: -pair[0].worth):
        held = chosen[at]
        more = each.tokens - (held.tokens if held else 0)
        if more <= room and each.worth > (held.worth if held else 0):
            chosen[at], room = each, room - more
    return [each for each in chosen if each]
