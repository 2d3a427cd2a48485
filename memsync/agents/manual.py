"""Running the local agents on this worktree, by hand."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from memsync.agents import baselines, verdicts
from memsync.agents.roster import AGENTS
from memsync.agents.runner import Run, switched_off
from memsync.brain.state import one_of
from memsync.errors import MemsyncError
from memsync.project import settings
from memsync.project.project import Project
from memsync.project.results import AdjustedRule, AgentFailure, AgentFinding, AgentInfo


class AgentsFailed(MemsyncError):
    """It reads as the first of its `errors`. `findings` are those of the agents that worked."""

    def __init__(self, errors: Sequence[AgentFailure], findings: list[AgentFinding]) -> None:
        first = errors[0]
        super().__init__(first.code, f"{first.message} (the {first.agent} agent)", first.hint)
        self.errors, self.findings = errors, findings


def run_agents(
    project: Project, names: Iterable[str] = (), *, since: str | None = "HEAD"
) -> list[AgentFinding]:
    """What they find in the changes since a commit or, with None, in every file.

    If some fail, the others still run, and the error has their `findings` and all `errors`.
    """

    run = Run(project)
    named = [names] if isinstance(names, str) else names
    chosen = list(dict.fromkeys(one_of("agent", name, AGENTS) for name in named))
    off = set() if chosen else switched_off(run.settings)
    chosen = chosen or [n for n, agent in AGENTS.items() if agent.triggers and n not in off]
    found = run.look(chosen, run.since(since))
    run.check_sections()
    reported = run.propose(found)
    if since == "HEAD":
        baselines.warn(run, found, off & AGENTS.keys(), {})
        run.withdraw_undone(found, reported)
    if run.failures:
        raise AgentsFailed([*run.failures.values()], reported)
    return reported


def scan_conventions(project: Project) -> list[AgentFinding]:
    """The conventions that every file shows, each as a proposal."""
    return run_agents(project, ["conventions"], since=None)


def list_agents(project: Project) -> list[AgentInfo]:
    """The agents, and the rules whose confidence your reviews have changed."""

    off = switched_off(settings.load(project.checkout))
    with project.reading() as views:
        judged = sorted(verdicts.verdicts(views.private).items())
    return [
        AgentInfo(
            name=name,
            about=agent.about,
            triggers=(*agent.triggers, "manual"),
            cooldown=agent.cooldown,
            enabled=name not in off,
            adjusted=tuple(
                AdjustedRule(
                    rule=rule,
                    approved=counts["approved"],
                    dismissed=counts["dismissed"],
                    incorrect=counts["incorrect"],
                    weight=verdicts.weight(counts),
                    muted=verdicts.is_muted(counts),
                )
                for (owner, rule), counts in judged
                if owner == name
            ),
        )
        for name, agent in AGENTS.items()
    ]
