"""The `prune` command."""

from __future__ import annotations

import sys

from memsync.cli import present
from memsync.cli.inputs import can_ask, confirm, current_project
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import command, option
from memsync.upkeep.prune import prune_entries
from memsync.words import plural

_NOTHING = "nothing to prune"


@command(
    "prune",
    option("--dry-run", "Only list them."),
    option("--yes", "Archive them without asking."),
    examples=["", "--dry-run", "--yes"],
)
def prune(dry_run: bool, yes: bool) -> Reply:
    """Archive entries that have faded, or whose code is gone.

    It lists them and asks first, with your own from abandoned branches.
    Of the team's entries, only episodic ones such as old tasks fade.
    It archives the team's for everyone. It never offers what is pinned, locked, disputed or
    part of an override. `restore` brings an entry back.
    """
    project = current_project()
    done = prune_entries(project, dry_run=dry_run or not yes)
    listing = present.flaws(done.findings, _NOTHING).render
    is_open = bool(done.findings) and not dry_run and not yes
    asks = is_open and can_ask()
    if asks:
        listing(Screen(sys.stderr))
        if confirm(f"Archive {plural(len(done.findings), 'entry', 'entries')}?"):
            done = prune_entries(project, ids=[flaw.id for flaw in done.findings if flaw.id])

    def render(screen: Screen) -> None:
        if not asks:
            listing(screen)
        if done.archived:
            count = plural(done.archived, "entry", "entries")
            screen.line(("archived ", "bold"), f"{count}; `memsync restore ID` brings one back")

    hint = "nothing was changed; `memsync prune --yes` archives these"
    return Reply(done, render, [hint] if is_open and not done.archived else [])
