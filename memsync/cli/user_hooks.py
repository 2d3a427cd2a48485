"""Offers to set up user-level hooks, for editors that ignore a project's in its subfolders."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path

from memsync.cli.inputs import can_ask, confirm
from memsync.cli.output import Reply, Screen, wants_json
from memsync.editors.catalog import EDITORS
from memsync.editors.install import install, lacking_user_hooks
from memsync.errors import MemsyncError


def offer_user_hooks(reply: Reply, root: Path, names: Iterable[str] = EDITORS) -> Reply:
    """Adds the offer to a reply: as a question at a terminal, and otherwise as a note."""
    if not (editors := lacking_user_hooks(root, names)):
        return reply
    lacking = [editor.name for editor in editors]
    titles = " or ".join(editor.title for editor in editors)
    problem = f"a session of {titles} that starts in a subfolder runs none of the project's hooks"
    command = f"`memsync install {' '.join(lacking)} --user`"
    if wants_json() or not can_ask():
        return reply._replace(notes=[*reply.notes, f"{problem}; {command} mends that"])

    def ask() -> None:
        screen = Screen(sys.stderr)
        screen.line(("note: ", "yellow"), problem)
        if not confirm(f"Add memsync to your own config too, as {command} does?"):
            return
        try:
            done = install(root, lacking, user=True)
        except MemsyncError as error:  # the command itself has succeeded
            screen.line(("note: ", "yellow"), f"{error.message}; correct that, then run {command}")
            return
        for change in done.changes:
            screen.line((f"{change.action:<9} ", "bold"), change.path)

    return reply._replace(then=ask)
