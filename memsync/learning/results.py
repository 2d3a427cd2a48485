"""What learning returns. The command line's JSON is these, field for field."""

from __future__ import annotations

from memsync.brain.value import Value
from memsync.context.packet import Rule


class Outcome(Value):
    id: str  # the packet's
    verdict: str
    model: str | None
    kind: str
    tokens: int | None
    credited: int  # items
    replaced: str | None  # the verdict that this use of the packet had before


class Tried(Rule):
    """A candidate. A weight of 1 lifts an earlier rule."""

    evidence: str
    refusal: str | None = None
    canary: str | None = None  # the one that refused it


class Trial(Value):
    version: int  # in force afterwards; 0 is none
    outcomes: int
    canaries: int
    score_before: float | None
    score: float | None
    accepted: tuple[Tried, ...]
    refused: tuple[Tried, ...]
    untried: int  # candidates for which there was no time


class Policy(Value):
    version: int
    parent: int
    time: str
    active: bool
    score: float | None
    accepted_count: int
    refused_count: int
    rules: tuple[Rule, ...]
