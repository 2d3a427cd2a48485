"""Keeps a worktree's private warnings equal to what its agents find."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from memsync.agents.agent import SEVERITIES, Signal
from memsync.agents.verdicts import VIA
from memsync.brain.entry import clipped
from memsync.brain.globs import escaped
from memsync.brain.proposals import finding_field, findings, without
from memsync.brain.secrets import find_secrets
from memsync.brain.state import State, changed, checked
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.project.branches import FOLDER, clone_of, worktree_of, worktrees
from memsync.project.project import Project

MOST_OF_AN_AGENT, _MOST_OF_A_FILE = 20, 5
_LONGEST, _MOST_PLACES = 600, 5
_LINE_NUMBER = r"(?<=[A-Za-z]):\d+(?::\d+)?\b|,? (?:(?:on|at) )?lines? \d+(?:(?:, | and |-)\d+)*"
_PLACE = r"([^\s:]{1,300}):\d"


def renew(project: Project, found: Mapping[str, Sequence[Signal]]) -> None:
    """`found` is all that each of some agents sees now. If that is no news, nothing is written."""
    place, clone = worktree_of(project.checkout), clone_of(project.checkout)
    wanted = {agent: _wanted(clone, place, agent, signals) for agent, signals in found.items()}

    def due(view: View) -> list[tuple[str, Row | None, State]]:
        return [
            (agent, *step)
            for agent, states in wanted.items()
            for step in (
                *_steps(view, _standing(clone, place, agent), states),
                *_steps(view, _standing(place, agent), {}),  # those that name no clone
            )
        ]

    with project.reading() as views:
        if not due(views.private):
            return
    with project.writing() as views:
        for agent, row, state in due(views.private):
            editor = project.editor(views, views.private, via=VIA + agent)
            if row:
                editor.edit(row, state)
            else:
                editor.create(state)


def clear_removed_worktrees(project: Project) -> None:
    def orphans(view: View) -> Iterator[Row]:
        for row in view.in_group("files", "."):
            if row.state["kind"] == "warning" and row.heads[0].credit.via.startswith(VIA):
                places = {tag for tag in row.state.get("tags", ()) if tag.startswith(FOLDER)}
                clone = str(row.state.get("clone", here))
                is_gone = places.isdisjoint(present) if clone == here else not os.path.isdir(clone)
                if places and is_gone:
                    yield row

    present, here = worktrees(project.checkout), clone_of(project.checkout)
    with project.reading() as views:
        if not any(orphans(views.private)):
            return
    with project.writing() as views:
        for row in list(orphans(views.private)):
            editor = project.editor(views, views.private, via=row.heads[0].credit.via)
            editor.edit(row, changed(without(row.state, *findings(row.state)), status="archived"))


def is_warning(signal: Signal) -> bool:
    return signal.severity != "info" and not signal.draft


def cited(signal: Signal) -> list[str]:
    """The other files that its evidence names."""
    paths = {found[1] for line in signal.evidence if (found := re.match(_PLACE, line))}
    return sorted(paths - {signal.path})


def _standing(*whose: str) -> str:
    """The field that a warning has while its cause lasts, even if a person archives it."""
    return finding_field("warnings", *whose)


def _steps(
    view: View, standing: str, wanted: Mapping[str, State]
) -> Iterator[tuple[Row | None, State]]:
    missing = dict(wanted)
    for row in view.with_finding(standing):
        if not [missing.pop(name) for name in findings(row.state) if name in missing]:
            yield row, changed(without(row.state, standing), status="archived")
    for name, state in missing.items():
        yield next(view.with_finding(name), None), state


def _wanted(clone: str, place: str, agent: str, signals: Sequence[Signal]) -> dict[str, State]:
    """By the field that names each. The gravest are kept, whatever lines they are on."""
    texts = {
        (SEVERITIES.index(signal.severity), signal.path, _text(signal))
        for signal in filter(is_warning, signals)
    }
    wanted: dict[str, State] = {}
    paths: list[str] = []
    for _, path, text in sorted(texts):
        if len(wanted) == MOST_OF_AN_AGENT:
            break
        if paths.count(path) == _MOST_OF_A_FILE or any(find_secrets(f"{text}\n{path}")):
            continue
        with suppress(MemsyncError):  # a file name that no entry can hold
            glob = escaped(path) if "/" in path else "/" + escaped(path)
            fields = checked(text=text, kind="warning", layer=".", files=[glob], tags=[place])
            name = finding_field("warning", clone, place, agent, fields["text"])
            marks = {name: True, _standing(clone, place, agent): True}
            wanted[name] = changed({}, **fields, **marks, clone=clone)
            paths.append(path)
    return wanted


def _text(signal: Signal) -> str:
    """With no line numbers and no code, which would change with every save."""
    message = clipped(re.sub(_LINE_NUMBER, "", signal.message), _LONGEST)
    others = [path for path in cited(signal) if path not in message]
    see = f"\nSee {', '.join(others[:_MOST_PLACES])}" if others else ""
    return f"{signal.path}: {message}{see}"
