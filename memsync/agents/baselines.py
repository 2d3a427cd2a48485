"""A commit moves the baseline, but mends nothing: each warning keeps the baseline that it had."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from memsync.agents import warnings
from memsync.agents.agent import SEVERITIES, Signal
from memsync.agents.runner import Found, Run, notes
from memsync.errors import MemsyncError

_MOST_CAUSES, _MOST_USERS = 100, 20  # of an agent, and of a cause


class Commits(NamedTuple):
    """Some that agents may have had no time to see uncommitted."""

    base: str
    paths: Collection[str]


class _Cause(NamedTuple):
    base: str | None
    path: str
    rule: str | None  # None for any
    users: list[str]  # the files in its evidence, whose changes may mend it


def warn(run: Run, found: Found, off: Collection[str], commits: Mapping[str, Commits]) -> None:
    """Renew the warnings from what was `found` uncommitted, and what still stands in commits."""
    with notes(run.project.checkout) as kept:
        known = {name: [*map(_Cause._make, kept["causes"].get(name, ()))] for name in found}
    standing: Found = {name: [] for name in off}
    causes: dict[str, list[_Cause]] = {name: [] for name in off}
    for name in found.keys() - off:
        earlier = [cause for cause in known[name] if cause.base != run.head]
        if made := commits.get(name):
            earlier += (_Cause(made.base, path, None, []) for path in made.paths)
        seen = [*_still(run, name, earlier), *((run.head, signal) for signal in found[name])]
        if name in run.failures:
            continue
        oldest: dict[tuple[str, str], _Cause] = {}
        for base, signal in sorted(seen, key=lambda pair: SEVERITIES.index(pair[1].severity)):
            if warnings.is_warning(signal):
                cause = _Cause(base, signal.path, signal.rule, warnings.cited(signal)[:_MOST_USERS])
                oldest.setdefault((signal.path, signal.message), cause)
        standing[name] = [signal for _, signal in seen]
        causes[name] = [*oldest.values()][:_MOST_CAUSES]
    warnings.renew(run.project, standing)
    with notes(run.project.checkout) as kept:
        kept["causes"].update(causes)


def _still(run: Run, name: str, causes: list[_Cause]) -> Iterator[tuple[str | None, Signal]]:
    by_base: dict[str | None, list[_Cause]] = defaultdict(list)
    for cause in causes:
        by_base[cause.base].append(cause)
    for base, some in by_base.items():
        try:
            changed = run.since(base, {path for c in some for path in (c.path, *c.users)})
        except MemsyncError as error:
            if error.code != "not_found":  # git has collected a commit that was rewritten
                raise
            continue
        renamed = {change.old_path: path for path, change in changed.items()}
        wanted = {(path, c.rule) for c in some for path in (c.path, renamed.get(c.path))}
        for signal in run.look([name], changed).get(name, ()) if changed else ():
            if (signal.path, signal.rule) in wanted or (signal.path, None) in wanted:
                yield base, signal
