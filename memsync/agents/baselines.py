"""Keeps a warning open across commits until its cause is fixed.

Agents compare the worktree with a baseline commit, normally HEAD, so a commit would hide the change
that caused a warning. Each warning therefore remembers its baseline, and is checked against that.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from memsync.agents import warnings
from memsync.agents.agent import SEVERITIES, Finding, FindingsByAgent
from memsync.agents.run_state import run_state
from memsync.agents.runner import AgentRun
from memsync.errors import MemsyncError
from memsync.project.project import Project

_MAX_CAUSES_PER_AGENT = 100
_MAX_CITED_FILES = 20


class NewCommits(NamedTuple):
    """Commits whose changes an agent may have had no time to see while they were uncommitted."""

    base: str  # the commit before them
    paths: Collection[str]


class _Cause(NamedTuple):
    """Where a warning came from, so that it can be looked for again."""

    base: str | None
    path: str
    rule: str | None  # None stands for any rule
    cited: list[str]  # the files in its evidence, a change to which may fix it


def update_warnings(
    project: Project,
    run: AgentRun,
    found: FindingsByAgent,
    off: Collection[str],
    commits: Mapping[str, NewCommits],
) -> None:
    """Sets the warnings to what was `found` uncommitted, plus committed ones that still hold.

    The agents in `off` lose all their warnings.
    """
    with run_state(project.checkout) as state:
        known = {name: [*map(_Cause._make, state["causes"].get(name, ()))] for name in found}
    current: FindingsByAgent = {name: [] for name in off}
    causes: dict[str, list[_Cause]] = {name: [] for name in off}
    for name in found.keys() - off:
        earlier = [cause for cause in known[name] if cause.base != run.head]
        if new := commits.get(name):
            earlier += (_Cause(new.base, path, None, []) for path in new.paths)
        seen = [*_recheck(run, name, earlier), *((run.head, each) for each in found[name])]
        if name in run.failures:
            continue
        oldest: dict[tuple[str, str], _Cause] = {}
        for base, finding in sorted(seen, key=lambda pair: SEVERITIES.index(pair[1].severity)):
            if warnings.is_warning(finding):
                cited = warnings.cited_files(finding)[:_MAX_CITED_FILES]
                cause = _Cause(base, finding.path, finding.rule, cited)
                oldest.setdefault((finding.path, finding.message), cause)
        current[name] = [finding for _, finding in seen]
        causes[name] = [*oldest.values()][:_MAX_CAUSES_PER_AGENT]
    warnings.store_warnings(project, current)
    with run_state(project.checkout) as state:
        state["causes"].update(causes)


def _recheck(
    run: AgentRun, name: str, causes: list[_Cause]
) -> Iterator[tuple[str | None, Finding]]:
    """Runs an agent against each cause's baseline, and yields the baselines and findings left."""
    by_base: dict[str | None, list[_Cause]] = defaultdict(list)
    for cause in causes:
        by_base[cause.base].append(cause)
    for base, group in by_base.items():
        try:
            changed = run.changes_since(base, {path for c in group for path in (c.path, *c.cited)})
        except MemsyncError as error:
            if error.code != "not_found":  # the commit was rewritten, and git has deleted it
                raise
            continue
        renamed = {change.old_path: path for path, change in changed.items()}
        wanted = {(path, c.rule) for c in group for path in (c.path, renamed.get(c.path))}
        for finding in run.find([name], changed).get(name, ()) if changed else ():
            if (finding.path, finding.rule) in wanted or (finding.path, None) in wanted:
                yield base, finding
