"""Result classes that several features return. Their fields are the command line's JSON."""

from __future__ import annotations

from typing import Any

from memsync.brain.entry import Entry, Version
from memsync.brain.value import Value
from memsync.error_codes import ErrorCode


class Relation(Value):
    """How a new entry relates to an existing one that looks like it."""

    id: str
    relation: str  # duplicate, contradiction or similar
    suggestion: str  # add (keep both), update, supersede or nothing (the new one is not needed)
    command: str | None = None
    reason: str | None = None


class Added(Value):
    """What `add` did, and which existing entries look like the new one."""

    action: str  # added or unchanged; for a file, also updated
    entry: Entry
    similar: tuple[str, ...]
    relations: tuple[Relation, ...] = ()  # one for each of `similar`


class Hit(Entry):
    """An entry that a search found."""

    score: float
    linked_from: str | None = None  # the hit that it is a neighbour of, if it is no hit itself

    def to_json(self) -> dict[str, Any]:
        shown = super().to_json()
        if self.linked_from is None:
            del shown["linked_from"]
        return shown


class Found(Value):
    """The results of a search, best first."""

    mode: str
    results: tuple[Hit, ...]
    note: str | None  # why meaning was not used, or not for every entry

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_json().items() if value is not None}


class Learned(Version):
    """A revision, with the time at which it reached this machine."""

    learned: str  # when it reached this replica


class Conflict(Value):
    id: str
    versions: tuple[Version, ...]


class Change(Value):
    """One revision, as `log` lists it."""

    id: str
    rev: str
    author: str | None
    via: str
    time: str
    summary: str


class Layer(Value):
    layer: str
    entries: int
    repo_entries: int
    package: bool


class Skipped(Value):
    """A file that was left out, and why."""

    path: str
    reason: str


class Imported(Value):
    added: int
    updated: int
    unchanged: int
    removed: tuple[str, ...]
    skipped: tuple[Skipped, ...]


class FileChange(Value):
    """What was done to one generated file."""

    path: str
    action: str  # created, updated, removed, unchanged or skipped
    reason: str | None


class Vitals(Value):
    """The counts by which `status` says whether the entries need pruning."""

    stale: int
    prunable: int
    proposals: int
    core_lines: int  # in the folder that has the most
    core_limit: int
    warning: str | None


class Tier(Value):
    """The size of one tier: the entries loaded always, by topic, or only by search."""

    entries: int
    tokens: int


class TierCosts(Value):
    always: Tier
    topic: Tier
    search: Tier


class Status(Value):
    team: str
    device: str
    name: str | None
    role: str | None
    entries: int
    conflicts: int
    unpushed: int
    unreadable: int
    last_sync: str | None
    digest: str
    store: str  # the folder that holds this team's log
    warning: str | None
    health: Vitals
    tiers: TierCosts


class Check(Value):
    """The result of one of `doctor`'s checks."""

    name: str
    status: str  # ok, warning or failed
    detail: str
    hint: str | None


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


class Stats(Value):
    today: Spending
    total: Spending
    price: float
    models: tuple[ModelRecord, ...] = ()
    budgets: tuple[BudgetAdvice, ...] = ()


class AgentFinding(Value):
    agent: str
    rule: str
    path: str
    line: int | None
    message: str
    severity: str  # high, medium, low or info
    evidence: tuple[str, ...]
    proposal: str | None  # the id of the proposal that it became
    confidence: float | None  # that proposal's


class AgentFailure(Value):
    agent: str
    code: ErrorCode
    message: str
    hint: str


class AdjustedRule(Value):
    """An agent's rule, weighted by how its proposals were reviewed."""

    rule: str
    approved: int
    dismissed: int
    incorrect: int
    weight: float  # what its confidence is multiplied by
    muted: bool  # whether it has stopped proposing


class AgentInfo(Value):
    name: str
    about: str
    triggers: tuple[str, ...]
    cooldown: int  # seconds
    enabled: bool
    adjusted: tuple[AdjustedRule, ...]


class Flaw(Value):
    """Something about an entry or a layer that a person should look at."""

    type: str
    id: str | None
    message: str
    suggestion: str | None = None  # what to do: a command, where there is one
    related: tuple[str, ...] = ()  # other entries' ids


class Pruned(Value):
    findings: tuple[Flaw, ...]
    archived: int
