"""The agents, and when each runs by itself."""

from __future__ import annotations

import importlib
from typing import NamedTuple

from memsync.agents.agent import Scene, Signal


class Agent(NamedTuple):
    name: str  # that of its module, and of its rules
    about: str
    triggers: tuple[str, ...]  # of save, signature, commit, session and interval
    cooldown: int  # seconds

    def run(self, scene: Scene) -> list[Signal]:
        return list(importlib.import_module(f"memsync.agents.{self.name}").run(scene))


AGENTS = {
    agent.name: agent
    for agent in (
        Agent("intent", "What the changes since the last commit are for", ("save",), 0),
        Agent("signatures", "Changed signatures that break their callers", ("save",), 0),
        Agent("imports", "Imports that a change left unused", ("save",), 0),
        Agent("security", "Credentials and unsafe code in changed lines", ("save",), 0),
        Agent("decisions", "Decisions that dependencies and code reveal", ("save", "commit"), 60),
        Agent("conventions", "The conventions that each package follows", (), 0),
    )
}
