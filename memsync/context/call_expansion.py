"""One hop along calls from the likeliest symbols. What no resolved call reaches stays out."""

from __future__ import annotations

from memsync.code.codebase import Codebase
from memsync.code.facts import WHOLE_FILE
from memsync.code.linking import Linker, Place
from memsync.code.roles import is_test
from memsync.context.candidates import Candidate, Candidates, Spot, best

_SEEDS, _SEEDS_WITH_CALLERS, _CALLING_FILES = 6, 3, 12
_CLEAR, _LEAST_BYSTANDER = 0.3, 0.004
_TO_CALLEES, _TO_CALLERS = 0.15, 0.1  # of a seed's worth, shared among them


def reachable(seeds: Candidates) -> Candidates:
    """Without the symbols that only lie in a matching file, once that file has a clear answer."""
    answered = {spot.path for spot, each in seeds.items() if each.worth >= _CLEAR}
    return {
        spot: each
        for spot, each in seeds.items()
        if not each.reason.startswith("is in a file")
        or not (spot.path in answered or each.worth < _LEAST_BYSTANDER)
    }


def neighbours(code: Codebase, seeds: Candidates) -> list[Candidates]:
    """For each seed, what it calls and what calls it."""
    linker = Linker(code)
    symbols = {spot: each for spot, each in seeds.items() if spot.number != WHOLE_FILE}
    groups = []
    for rank, (spot, seed) in enumerate(best(symbols, _SEEDS).items()):
        facts, place = code.facts(spot.path), Place(*spot)
        assert facts
        name = facts.symbols[spot.number].qualified
        callees = {Spot(*to) for _, to in linker.callees(place) if to}
        groups.append(_shared(callees - {spot}, seed.worth * _TO_CALLEES, f"is called by {name}"))
        if rank < _SEEDS_WITH_CALLERS:
            callers = {
                Spot(path, call.caller)
                for path, call, is_resolved in linker.callers(place, _CALLING_FILES)
                if is_resolved and call.caller >= 0
            }
            groups.append(_shared(callers - {spot}, seed.worth * _TO_CALLERS, f"calls {name}"))
    return groups


def _shared(spots: set[Spot], worth: float, reason: str) -> Candidates:
    parts = {spot: 0.25 if is_test(spot.path) else 1 for spot in sorted(spots)}
    whole = sum(parts.values()) + 1  # a lone neighbour is not certain either
    return {spot: Candidate(worth * part / whole, reason) for spot, part in parts.items()}
