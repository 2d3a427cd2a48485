"""team recovery-key, erase."""

from __future__ import annotations

from memsync.cli import present
from memsync.cli.inputs import workspace
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import argument, command, option
from memsync.errors import MemsyncError
from memsync.words import plural


@command("team recovery-key", examples=[""])
def recovery_key() -> Reply:
    """Print the team's recovery key once, and delete it from this machine.

    With it, `join KEY` makes anyone an admin, and `members remove --recovery-key KEY` removes
    anyone, the founder too. Keep it where the team can find it and a thief cannot.
    """
    brain = workspace()
    key = brain.recovery_key()
    notes = ["this is now the only copy; keep it somewhere safe, off this machine"]
    if not brain.remotes():
        notes.append("the team has no remote yet, so write its address beside the key when it has")
    return Reply(
        {"recovery_key": key},
        lambda screen: screen.line((key, "cyan")),
        notes,
        then=brain.forget_recovery_key,
    )


@command(
    "erase",
    argument("ID"),
    option("--yes", "Confirm. There is no undoing it."),
    option("--keep-current", "Erase only its history, and keep it as it is now."),
    option("--mine", "Erase only the revisions that this device wrote."),
    examples=["3f2a --yes", "3f2a --yes --keep-current"],
)
def erase(id: str, yes: bool, keep_current: bool, mine: bool) -> Reply:
    """Destroy an entry and its history on every replica.

    It is for a secret that got in; otherwise use `archive`. A member can erase what this device
    wrote unless it is locked, and an admin anything. Rotate the secret too: copies may survive.
    """
    brain = workspace()
    if not yes:
        entry = brain.show(id)
        name = present.short(entry.id)
        what = f"the history of entry {name}" if keep_current else f"entry {name} and its history"
        what = f"this device's revisions of entry {name}" if mine else what
        message = f"this would destroy {what}" + " for everyone" * (entry.scope == "team")
        raise MemsyncError("unconfirmed", message, "add --yes, or use `memsync archive` instead")
    done = brain.erase(id, keep_current=keep_current, mine=mine)
    notes = [done.warning] if done.warning else []
    notes += (f"updated the export {file}; commit that change" for file in done.cleared)

    def render(screen: Screen) -> None:
        screen.line(("erased ", "bold"), f"{plural(done.erased, 'record')}. Copies may survive:")
        for place in done.survives:
            screen.line(f"  - {place}")

    return Reply(done, render, notes)
