"""Running the local agents on this worktree."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from memsync.brain.state import one_of
from memsync.workspace.navigating import Navigating
from memsync.workspace.proposing import Proposing
from memsync.workspace.results import AgentFinding

if TYPE_CHECKING:
    from memsync.agents.rulebook import Rule


class Watching(Navigating, Proposing):
    def run_agents(
        self, names: Iterable[str] = (), *, since: str | None = "HEAD"
    ) -> list[AgentFinding]:
        """What they find in the changes since a commit or, with None, in every file."""
        from memsync.agents.agent import Scene
        from memsync.agents.roster import AGENTS
        from memsync.code import changes
        from memsync.code.view import CodeView
        from memsync.workspace import settings

        agents = [AGENTS[one_of("agent", name, AGENTS)] for name in names or AGENTS]
        changed = changes.since(
            str(self.root), since, settings.load(self._checkout)["index.ignore"]
        )

        def look(view: CodeView) -> list[AgentFinding]:
            return [
                AgentFinding(
                    agent=agent.name, **dict(zip(signal._fields[:6], signal[:6], strict=True))
                )
                for agent in agents
                for signal in agent.run(Scene(view, changed, self._rules(agent.name)))
            ]

        return self._with_code(look)

    def _rules(self, agent: str) -> list[Rule]:
        from memsync.agents.rulebook import Source, rules_of
        from memsync.workspace import settings

        chosen = settings.load(self._checkout)
        return rules_of(agent, map(Source._make, chosen.texts()), chosen["rules.off"])
