"""The `history` and `log` commands."""

from __future__ import annotations

from typing import Any

from memsync.cli import present
from memsync.cli.inputs import current_project
from memsync.cli.output import Reply, Rows, Screen
from memsync.cli.spec import argument, command, option
from memsync.entries.read import Learned, entry_history, recent_changes


@command(
    "history",
    argument("ID"),
    option("--learned", "Also say when each revision reached this machine."),
    examples=["3f2a", "3f2a --learned"],
)
def history(id: str, learned: bool) -> Reply:
    """Show an entry's revisions, oldest first."""
    versions = entry_history(current_project(), id, learned=learned)

    def render(screen: Screen) -> None:
        by_rev = {version.rev: version for version in versions}
        for version in versions:
            parents = [by_rev[parent] for parent in version.parents if parent in by_rev]
            after = f"  after {', '.join(p.rev[:8] for p in parents)}" if parents else ""
            if isinstance(version, Learned):
                after = f", learned here {present.when(version.learned)}{after}"
            screen.line((version.rev[:8], "yellow"), present.byline(version), (after, "dim"))
            if parents:
                present.field_changes(screen, parents[0], version, "  ")
            present.text_changes(screen, parents[0].text if parents else "", version.text, "  ")

    return Reply(versions, render)


@command(
    "log",
    option("--limit N", "At most this many.", number=True),
    option("--author A", "Only this teammate's."),
    option("--via V", "Only those made this way: cli, import, mcp or agent."),
    option("--since TIME", "Only since then: an age such as 3d, or ISO 8601."),
    examples=["--limit 20", "--author ana --since 3d"],
)
def log(**filters: Any) -> Reply:
    """Show what the team changed, newest first."""
    changes = recent_changes(current_project(), **filters)
    rows: Rows = (
        [
            (present.short_id(c.id), "yellow"),
            (present.when(c.time), "dim"),
            c.author or "",
            c.via,
            c.summary,
        ]
        for c in changes
    )
    return Reply(changes, lambda screen: screen.table(("ID", "WHEN", "WHO", "VIA", "WHAT"), rows))
