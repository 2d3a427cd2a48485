"""The values that learning returns. Their fields are the command line's JSON."""

from __future__ import annotations

from memsync.brain.value import Value
from memsync.context.packet import Rule


class Outcome(Value):
    """A recorded verdict on a packet."""

    id: str  # the packet's
    verdict: str
    model: str | None
    kind: str
    tokens: int | None
    credited: int  # how many of its items the outcome counts for
    replaced: str | None  # the verdict that this use of the packet had before


class Tried(Rule):
    """A candidate rule and its fate. A weight of 1 lifts an earlier rule."""

    evidence: str
    refusal: str | None = None
    canary: str | None = None  # the canary on which it failed


class Trial(Value):
    """The result of one run of `learn`."""

    version: int  # in force afterwards; 0 is none
    outcomes: int
    canaries: int
    score_before: float | None
    score: float | None
    accepted: tuple[Tried, ...]
    refused: tuple[Tried, ...]
    untried: int  # candidates for which there was no time


class Policy(Value):
    """One version of the learned rules."""

    version: int
    parent: int
    time: str
    active: bool
    score: float | None
    accepted_count: int
    refused_count: int
    rules: tuple[Rule, ...]


class Spending(Value):
    """The packets and tokens that were compiled, and the tokens and dollars that they saved."""

    packets: int
    compiled: int
    saved: int
    dollars: float


class ModelRecord(Value):
    """How well one language model did at one kind of task."""

    kind: str  # of task
    model: str | None
    outcomes: int
    success_rate: float
    low: float  # of the rate's 95% interval
    high: float
    tokens: int | None  # the median of those reported
    best: bool  # its interval is above every other model's


class BudgetAdvice(Value):
    """The packet budget that recorded outcomes suggest for one kind of task."""

    kind: str
    outcomes: int
    budget: int | None  # None if the outcomes cannot say
    reason: str


class Sent(Value):
    """How much the hooks sent to assistants."""

    messages: int
    entries: int
    tokens: int


class Told(Value):
    """An entry that a hook sent to a session, and why."""

    time: str
    event: str  # the hook's
    id: str
    headline: str | None  # as it reads now; None if the entry is erased or gone
    reason: str


class SessionReport(Value):
    """What the hooks told one session of an editor."""

    editor: str
    folder: str  # in which it started
    time: str  # of its latest activity
    tokens: int
    told: tuple[Told, ...]  # oldest first


class Stats(Value):
    today: Spending
    total: Spending
    price: float
    hooks_today: Sent = Sent(messages=0, entries=0, tokens=0)
    hooks_total: Sent = hooks_today
    models: tuple[ModelRecord, ...] = ()
    budgets: tuple[BudgetAdvice, ...] = ()
    sessions: tuple[SessionReport, ...] = ()  # newest first, and only if asked for
