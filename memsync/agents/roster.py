"""The agents, and when each runs by itself."""

from __future__ import annotations

import importlib
from typing import NamedTuple

from memsync.agents.agent import Scene, Signal


class Agent(NamedTuple):
    name: str  # that of its module, and of its rules
    about: str
    triggers: tuple[str, ...]  # of save, commit, session and interval
    cooldown: int = 0  # seconds
    is_slow: bool = False  # it reads new commits too, and may use the model: nobody waits for it

    def run(self, scene: Scene) -> list[Signal]:
        return list(importlib.import_module(f"memsync.agents.{self.name}").run(scene))


# A commit moves the baseline, so it concerns even those that only look at what is uncommitted.
_ALWAYS = ("save", "commit", "session", "interval")

AGENTS = {
    agent.name: agent
    for agent in (
        Agent("intent", "What the changes since the last commit are for", _ALWAYS),
        Agent("signatures", "Changed signatures that break their callers", _ALWAYS),
        Agent("imports", "Imports that a change left unused", _ALWAYS),
        Agent("security", "Credentials and unsafe code in changed lines", _ALWAYS),
        Agent("decisions", "Decisions that dependencies and code reveal", _ALWAYS, 30, True),
        Agent("conventions", "The conventions that each package follows", ()),
    )
}
