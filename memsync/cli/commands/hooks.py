"""The `hook` command."""

from __future__ import annotations

import json

from memsync.cli.output import Reply
from memsync.cli.spec import argument, command, option
from memsync.hooks.dispatch import answer


@command(
    "hook",
    argument("EVENT"),
    option("--editor E", "The editor that calls, where its input does not say."),
    examples=["session-start --editor claude < event.json", "prompt < event.json"],
)
def hook(event: str, editor: str | None) -> Reply:
    """Answer an editor's hook, given its JSON on stdin. It always exits 0.

    EVENT is session-start, prompt, pre-compact, stop or session-end. `memsync install` sets
    these up, and `memsync doctor` tells of any that failed.
    """
    # This defines the help. `hook_parser.py` answers a hook before any command is looked up.
    reply = answer(event, editor, ".")
    return Reply(reply or {}, lambda screen: screen.line(json.dumps(reply)) if reply else None)
