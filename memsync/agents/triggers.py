"""Runs agents when something has happened.

Every run looks at all that is uncommitted, so triggers need no queue: an agent is owed one run or
none. Nothing that a run writes is a trigger.
"""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from memsync.agents import baselines, uncommitted, warnings
from memsync.agents.roster import AGENTS
from memsync.agents.runner import Run, notes, switched_off
from memsync.code import changes
from memsync.navigation.queries import with_code
from memsync.project.project import Project
from memsync.system import git_folder

MOST_PROPOSALS, MOST_FILES = 5, 300
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply")
_GIT_AT_WORK = 5.0  # seconds, after which a lock is more likely an editor's than a checkout's


class Reaction(NamedTuple):
    wait: float | None  # the seconds until an agent that is owed a run may have it
    errors: list[str]


def run_due_agents(project: Project, triggers: Collection[str], *, slow: bool) -> Reaction:
    """Run the agents that are due. Without `slow`, those that take time stay owed."""
    run, git = Run(project), git_folder.find(project.root)
    if git and any((git / name).exists() for name in _UNDER_WAY):
        return Reaction(None, [])  # the changes are other people's; its end is a trigger
    off = switched_off(run.settings)
    with notes(project.checkout) as kept:
        heads = {name: kept["heads"].setdefault(name, run.head) for name in AGENTS}
        moved = {name for name in AGENTS if heads[name] != run.head}
        owed = kept["owed"] = [
            name
            for name, agent in AGENTS.items()
            if name in kept["owed"]
            or not {*triggers, *["commit"] * (name in moved)}.isdisjoint(agent.triggers)
        ]
        pending = {agent for agent, _ in kept["uncommitted"].values()}
        waits = {name: _wait(name, kept["ran"]) for name in owed}
    if not owed:
        return Reaction(None, [])
    changed = run.since("HEAD")
    idle = [n for n in owed if n in off or not (changed or n in moved or n in pending)]
    due = [n for n in owed if n not in idle and not waits[n] and (slow or not AGENTS[n].is_slow)]
    if _is_git_at_work(git) or changes.commit_named(run.root, "HEAD") != run.head:
        return Reaction(1.0, [])
    with notes(project.checkout) as kept:  # first, so that a trigger meanwhile is owed anew
        kept["owed"] = [name for name in kept["owed"] if name not in (*idle, *due)]
        kept["ran"].update((name, time.time()) for name in due if AGENTS[name].cooldown)
    # Intent warns of nothing. It is worked out last, for the compiler, so no warning waits.
    found = run.look([name for name in due if name != "intent"], _latest(project.root, changed))
    here = cache(partial(changes.committed_here, run.root))
    commits = {}
    for name in moved.intersection(found):
        base, paths = here(heads[name])
        if base and not AGENTS[name].is_slow:
            commits[name] = baselines.Commits(base, sorted(paths)[:MOST_FILES])
    baselines.warn(run, found | {name: [] for name in idle}, off.intersection(idle), commits)
    reported = run.propose(found, MOST_PROPOSALS)
    if len(changed) <= MOST_FILES:
        run.withdraw_undone(found, reported)
    room = MOST_PROPOSALS - sum(bool(each.proposal) for each in reported)
    for name in due:
        if name in moved and AGENTS[name].is_slow:
            base, paths = here(heads[name])
            brought = {p: c for p, c in run.since(base).items() if p in paths} if paths else {}
            if brought:
                run.propose(run.look([name], _latest(project.root, brought)), max(room, 1))
    with notes(project.checkout) as kept:
        kept["heads"].update(dict.fromkeys((*idle, *due), run.head))
    if "intent" in due:
        with_code(project, lambda view: uncommitted.work_in(project.checkout, view))
    if not {"session", "interval"}.isdisjoint(triggers):
        warnings.clear_removed_worktrees(project)
    left = [wait for name, wait in waits.items() if name not in (*idle, *due)]
    errors = [f"{each.agent}: {each.message}" for each in run.failures.values()]
    return Reaction(min(left, default=None), errors)


def _wait(name: str, ran: Mapping[str, float]) -> float:
    passed = time.time() - ran.get(name, 0)
    return max(0, AGENTS[name].cooldown - passed) if passed >= 0 else 0  # a clock may be set back


def _is_git_at_work(git: Path | None) -> bool:
    """A switch or a pull writes the files first, and moves HEAD after."""
    with suppress(OSError):
        return bool(git and abs(time.time() - (git / "index.lock").stat().st_mtime) < _GIT_AT_WORK)
    return False


def _latest(root: Path, changed: dict[str, changes.Change]) -> dict[str, changes.Change]:
    def age(path: str) -> float:
        with suppress(OSError):
            return -os.lstat(root / path).st_mtime
        return 0

    if len(changed) <= MOST_FILES:
        return changed
    return {path: changed[path] for path in sorted(sorted(changed, key=age)[:MOST_FILES])}
