"""The options that choose a time, for the commands that share them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memsync.cli.inputs import workspace
from memsync.cli.spec import option, usage_error

if TYPE_CHECKING:
    from memsync import Workspace
    from memsync.workspace.entries.past import Past

AS_OF = (
    option("--as-of TIME", "As it stood then: an age such as 3d, or ISO 8601."),
    option("--known", "With --as-of: only what had reached this machine by then."),
)
PERIOD = (
    option("--since TIME", "Only those created then or later."),
    option("--until TIME", "Only those created then or earlier."),
)


def workspace_at(as_of: str | None, known: bool, path: str) -> tuple[Workspace | Past, list[str]]:
    """With notes on what it leaves out."""
    if as_of is None:
        if known:
            raise usage_error("--known needs --as-of TIME", path)
        return workspace(), []
    past = workspace()._past(as_of, known)
    return past, past.notes()
