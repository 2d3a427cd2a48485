"""The help of the `hook` command, which `cli/hook_parser.py` runs."""

from __future__ import annotations

from memsync.cli.output import Reply
from memsync.cli.spec import argument, command, option


@command(
    "hook",
    argument("EVENT"),
    option("--editor E", "The editor that calls, where its input does not say."),
    examples=["session-start --editor claude < event.json", "prompt < event.json"],
)
def hook(event: str, editor: str | None) -> Reply:
    """Answer an editor's hook, given its JSON on stdin. It always exits 0.

    EVENT is session-start, prompt, before-tool, after-tool, subagent-start, pre-compact, stop or
    session-end. `memsync install` sets these up, and `memsync doctor` tells of any that failed.
    """
    raise AssertionError("this only defines the help: `cli/hook_parser.py` answers every hook")
