"""What an agent is given, and what it gives back. It only looks: the workspace does any writing.

An agent is a module with `run(scene) -> Iterable[Signal]`, and a row in `roster.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from memsync.agents.rulebook import Rule
    from memsync.code.changes import Change
    from memsync.code.view import CodeView
    from memsync.search.model import Model

SEVERITIES = ("high", "medium", "low", "info")


class Scene(NamedTuple):
    code: CodeView  # the worktree as it is now
    changes: Mapping[str, Change]  # since the baseline, by path; files of every sort
    rules: Sequence[Rule]  # this agent's
    model: Callable[[], Model | None] = lambda: None  # for embeddings, where time allows
    packages: Callable[[], Sequence[str]] = tuple  # the folders of those below the root


class Draft(NamedTuple):
    """An entry to propose."""

    finding: str  # what was found, named alike on every machine, so that it is proposed once
    text: str  # the same on every machine too: counts and lines belong in the evidence
    kind: str
    layer: str
    confidence: float
    title: str | None = None
    key: str | None = None


class Signal(NamedTuple):
    """Unless it is `info` or has a draft, it is a warning about this checkout."""

    rule: str
    path: str
    line: int | None
    message: str
    severity: str = "info"
    evidence: tuple[str, ...] = ()
    draft: Draft | None = None
