"""Adds the callers and callees of the likeliest symbols. Only resolved calls are followed."""

from __future__ import annotations

from memsync.code.codebase import Codebase
from memsync.code.facts import WHOLE_FILE
from memsync.code.linking import Linker, Place
from memsync.code.roles import is_test
from memsync.context.candidates import Candidate, Candidates, Spot, best

_MAX_SEEDS, _MAX_SEEDS_WITH_CALLERS, _MAX_CALLING_FILES = 6, 3, 12
_CLEAR_WORTH = 0.3  # a symbol worth this much answers the task
_MIN_BYSTANDER_WORTH = 0.004  # for a symbol that only lies in a matching file
_CALLEE_SHARE, _CALLER_SHARE = 0.15, 0.1  # of a seed's worth, shared among them


def without_bystanders(seeds: Candidates) -> Candidates:
    """Drops the symbols that only lie in a matching file, if it has a clear answer elsewhere."""
    answered = {spot.path for spot, each in seeds.items() if each.worth >= _CLEAR_WORTH}
    return {
        spot: each
        for spot, each in seeds.items()
        if not each.reason.startswith("is in a file")
        or not (spot.path in answered or each.worth < _MIN_BYSTANDER_WORTH)
    }


def neighbours(code: Codebase, seeds: Candidates) -> list[Candidates]:
    """Returns, for each of the best seeds, what it calls and what calls it."""
    linker = Linker(code)
    symbols = {spot: each for spot, each in seeds.items() if spot.number != WHOLE_FILE}
    groups = []
    for rank, (spot, seed) in enumerate(best(symbols, _MAX_SEEDS).items()):
        facts, place = code.facts(spot.path), Place(*spot)
        assert facts
        name = facts.symbols[spot.number].qualified
        callees = {Spot(*to) for _, to in linker.callees(place) if to}
        groups.append(
            _divide_worth(callees - {spot}, seed.worth * _CALLEE_SHARE, f"is called by {name}")
        )
        if rank < _MAX_SEEDS_WITH_CALLERS:
            callers = {
                Spot(path, call.caller)
                for path, call, is_resolved in linker.callers(place, _MAX_CALLING_FILES)
                if is_resolved and call.caller >= 0
            }
            groups.append(
                _divide_worth(callers - {spot}, seed.worth * _CALLER_SHARE, f"calls {name}")
            )
    return groups


def _divide_worth(spots: set[Spot], worth: float, reason: str) -> Candidates:
    parts = {spot: 0.25 if is_test(spot.path) else 1 for spot in sorted(spots)}
    whole = sum(parts.values()) + 1  # a lone neighbour is not certain either
    return {spot: Candidate(worth * part / whole, reason) for spot, part in parts.items()}
