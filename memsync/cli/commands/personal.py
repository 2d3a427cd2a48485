"""profile."""

from __future__ import annotations

from memsync.brain.entry import headline
from memsync.cli import present
from memsync.cli.inputs import workspace
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import command


@command("profile", examples=["", "--json"])
def profile() -> Reply:
    """List your personal entries, and propose recurring preferences.

    A preference that you wrote in two or more repositories on this machine waits for `review`.
    """
    found = workspace().profile()

    def render(screen: Screen) -> None:
        present.entry_table(screen, found.entries)
        for proposal in found.proposals:
            screen.line(("proposed ", "bold"), *present.heading(proposal), ": ", headline(proposal))
            for line in proposal.evidence:
                screen.line((f"  from {line}", "dim"))

    notes = ["`memsync review` approves or dismisses what is proposed"] * bool(found.proposals)
    if not (found.entries or found.proposals):
        notes.append("no personal entries yet; `memsync add TEXT --personal` makes one")
    return Reply(found, render, notes)
