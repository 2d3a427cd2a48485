"""Candidates are pieces of code, each with its chance of being needed. The first are "seeds"."""

from collections.abc import Mapping
from typing import NamedTuple


class Spot(NamedTuple):
    """A symbol, or a whole file."""

    path: str
    number: int  # of a symbol in its file, or WHOLE_FILE for the file's skeleton


class Candidate(NamedTuple):
    worth: float  # roughly the chance that the task needs it
    reason: str


Candidates = Mapping[Spot, Candidate]


def merged(*groups: Candidates) -> dict[Spot, Candidate]:
    """Combines groups: a spot's worths add up, and it keeps the reason that was worth most."""
    total: dict[Spot, float] = {}
    best: dict[Spot, Candidate] = {}
    for group in groups:
        for spot, candidate in group.items():
            total[spot] = total.get(spot, 0) + candidate.worth
            best[spot] = max(best.get(spot, candidate), candidate)
    return {spot: Candidate(worth, best[spot].reason) for spot, worth in total.items()}


def scaled(candidates: Candidates, total: float) -> dict[Spot, Candidate]:
    """Scales the worths so that they add up to `total`."""
    factor = total / (sum(each.worth for each in candidates.values()) or 1)
    return {spot: each._replace(worth=each.worth * factor) for spot, each in candidates.items()}


def best(candidates: Candidates, most: int) -> dict[Spot, Candidate]:
    """Returns at most `most` candidates, the best first."""
    return dict(sorted(candidates.items(), key=lambda item: (-item[1].worth, item[0]))[:most])
