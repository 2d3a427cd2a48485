"""Runs agents after a trigger: a save, a commit, a new session or an interval.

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

from memsync.agents import baselines, proposals, uncommitted, warnings
from memsync.agents.agent import FindingsByAgent
from memsync.agents.registry import AGENTS
from memsync.agents.run_state import run_state
from memsync.agents.runner import AgentRun, switched_off
from memsync.code import changes
from memsync.navigation.code_access import with_code
from memsync.project.project import Project
from memsync.system import git_folder

MAX_PROPOSALS, MAX_FILES = 5, 300  # in one run
_MERGE_MARKERS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply")
_MAX_LOCK_AGE = 5.0  # seconds, after which git's lock is more likely an editor's than a checkout's


class TriggerResult(NamedTuple):
    wait: float | None  # the seconds until an agent that is still owed a run may have it
    errors: list[str]


def run_due_agents(project: Project, triggers: Collection[str], *, slow: bool) -> TriggerResult:
    """Runs the agents that are due. Without `slow`, the slow ones stay owed."""
    run, git = AgentRun(project), git_folder.find(project.root)
    if git and any((git / name).exists() for name in _MERGE_MARKERS):
        return TriggerResult(None, [])  # the changes are other people's; the merge's end triggers
    off = switched_off(run.settings)
    with run_state(project.checkout) as state:
        heads = {name: state["heads"].setdefault(name, run.head) for name in AGENTS}
        moved = {name for name in AGENTS if heads[name] != run.head}
        owed = state["owed"] = [
            name
            for name, agent in AGENTS.items()
            if name in state["owed"]
            or any(trigger in agent.triggers for trigger in triggers)
            or (name in moved and "commit" in agent.triggers)
        ]
        pending = {agent for agent, _ in state["uncommitted"].values()}
        waits = {name: _cooldown_left(name, state["ran"]) for name in owed}
    if not owed:
        return TriggerResult(None, [])

    changed = run.changes_since("HEAD")
    idle = [n for n in owed if n in off or not (changed or n in moved or n in pending)]
    due = [n for n in owed if n not in idle and not waits[n] and (slow or not AGENTS[n].is_slow)]
    if _is_git_busy(git) or changes.commit_named(run.root, "HEAD") != run.head:
        return TriggerResult(1.0, [])
    with run_state(project.checkout) as state:  # first, so that a trigger during the run counts
        state["owed"] = [name for name in state["owed"] if name not in (*idle, *due)]
        state["ran"].update((name, time.time()) for name in due if AGENTS[name].cooldown)

    # The intent agent gives no warnings. It runs last, for context packets, so none waits for it.
    found = run.find([name for name in due if name != "intent"], _newest(project.root, changed))
    committed_since = cache(partial(changes.committed_here, run.root))
    commits = {}
    for name in moved.intersection(found):
        base, paths = committed_since(heads[name])
        if base and not AGENTS[name].is_slow:
            commits[name] = baselines.NewCommits(base, sorted(paths)[:MAX_FILES])
    with_idle: FindingsByAgent = found | {name: [] for name in idle}
    baselines.update_warnings(project, run, with_idle, off.intersection(idle), commits)
    reported = proposals.propose(project, run, found, MAX_PROPOSALS)
    if len(changed) <= MAX_FILES:
        proposals.withdraw_undone(project, run, found, reported)

    room = max(1, MAX_PROPOSALS - sum(bool(each.proposal) for each in reported))
    for name in due:
        if name in moved and AGENTS[name].is_slow:  # it also proposes from the new commits
            base, paths = committed_since(heads[name])
            since_base = run.changes_since(base) if paths else {}
            if committed := {path: c for path, c in since_base.items() if path in paths}:
                in_commits = run.find([name], _newest(project.root, committed))
                proposals.propose(project, run, in_commits, room)
    with run_state(project.checkout) as state:
        state["heads"].update(dict.fromkeys((*idle, *due), run.head))
    if "intent" in due:
        with_code(project, lambda view: uncommitted.uncommitted_work(project.checkout, view))
    if "session" in triggers or "interval" in triggers:
        warnings.clear_removed_worktrees(project)
    left = [wait for name, wait in waits.items() if name not in (*idle, *due)]
    errors = [f"{each.agent}: {each.message}" for each in run.failures.values()]
    return TriggerResult(min(left, default=None), errors)


def _cooldown_left(name: str, ran: Mapping[str, float]) -> float:
    passed = time.time() - ran.get(name, 0)
    return max(0, AGENTS[name].cooldown - passed) if passed >= 0 else 0  # a clock may be set back


def _is_git_busy(git: Path | None) -> bool:
    """Tells whether a switch or pull may be half done: it writes files before it moves HEAD."""
    with suppress(OSError):
        return bool(git and abs(time.time() - (git / "index.lock").stat().st_mtime) < _MAX_LOCK_AGE)
    return False


def _newest(root: Path, changed: dict[str, changes.FileDiff]) -> dict[str, changes.FileDiff]:
    """Keeps the `MAX_FILES` files that were modified last."""

    def age(path: str) -> float:
        with suppress(OSError):
            return -os.lstat(root / path).st_mtime
        return 0

    if len(changed) <= MAX_FILES:
        return changed
    return {path: changed[path] for path in sorted(sorted(changed, key=age)[:MAX_FILES])}
