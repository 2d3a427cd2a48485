"""The `profile` command."""

from __future__ import annotations

from memsync.brain.entry import headline
from memsync.cli import present
from memsync.cli.inputs import current_project
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import command
from memsync.entries.profile import user_profile


@command("profile", examples=["", "--json"])
def profile() -> Reply:
    """List your personal entries, and propose recurring preferences.

    A preference that you wrote in two or more repositories on this machine waits for `review`.
    """
    found = user_profile(current_project())

    def render(screen: Screen) -> None:
        present.entry_table(screen, found.entries)
        for proposal in found.proposals:
            screen.line(("proposed ", "bold"), *present.heading(proposal), ": ", headline(proposal))
            for line in proposal.evidence:
                screen.line((f"  from {line}", "dim"))

    notes = []
    if found.proposals:
        notes.append("`memsync review` approves or dismisses what is proposed")
    elif not found.entries:
        notes.append("no personal entries yet; `memsync add TEXT --personal` makes one")
    return Reply(found, render, notes)
