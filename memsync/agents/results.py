"""What running and listing agents return. Their fields are the command line's JSON."""

from __future__ import annotations

from memsync.brain.value import Value
from memsync.error_codes import ErrorCode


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
