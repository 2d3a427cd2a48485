"""Denies a tool call that an entry forbids, once, so that a bad pattern can block nobody."""

from __future__ import annotations

import os
from collections.abc import Iterator

from memsync.brain.entry import Entry
from memsync.handoffs.context_tags import wrap_in_tags
from memsync.hooks.added_lines import added_lines
from memsync.hooks.conversation import repository_paths
from memsync.hooks.message import Part
from memsync.hooks.payload import Event
from memsync.hooks.shell_commands import simple_commands
from memsync.project.project import Project
from memsync.recall.forbidding import Forbidding
from memsync.standing.marks import Marks
from memsync.usage.store import UsageStore

_ROOM = 6000  # bytes of entries
_ADVICE = (
    "Do it another way. If the entry is wrong here, make the same call again, and it will run."
)


def reason_to_deny(event: Event, project: Project) -> str:
    """Returns why the call must not run, or nothing. A denial is on disk before it is returned."""
    with project.reading() as views:
        forbidding = Forbidding(project, views, Marks(project, views, is_unasked=True))
        found = list(_broken(event, project, forbidding)) if forbidding.entries else []
    if not (found and event.session):
        return ""
    usage = UsageStore(project.checkout.local)
    new = usage.deny_once(event.session_name, event.editor, [(e.id, path) for e, path in found])
    entries = [entry for entry, path in found if (entry.id, path) in new]
    part = Part("The team's memory forbids this:", entries, room=_ROOM)
    return wrap_in_tags(part, _ADVICE) if entries else ""


def _broken(event: Event, project: Project, forbidding: Forbidding) -> Iterator[tuple[Entry, str]]:
    """Yields each entry that the call breaks, with the file. For a command, that is empty."""
    call, checkout, folder = event.tool, project.checkout, os.path.abspath(event.folders[0])
    for written, lines in added_lines(call, folder):
        for path in repository_paths(checkout, [written]):
            yield from ((entry, path) for entry, _ in forbidding.violations(path, enumerate(lines)))
    if call.command:
        places = repository_paths(checkout, [*call.paths, folder])
        commands = [" ".join(call.command.split()), *simple_commands(call.command)]
        yield from ((entry, "") for entry in forbidding.of_command(commands, places))
