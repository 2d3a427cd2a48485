"""The `audit` command."""

from __future__ import annotations

from memsync.cli import present
from memsync.cli.inputs import current_project
from memsync.cli.output import Reply
from memsync.cli.spec import command, option
from memsync.upkeep.audit import audit_with_note


@command("audit", option("--check", "Exit with 1 if there are findings."), examples=["", "--check"])
def audit(check: bool) -> Reply:
    """Find entries that repeat or contradict each other.

    It also finds conflicts, layers whose folder is gone, and overrides of nothing.

    It changes nothing: each finding comes with a command that would settle it.
    """
    found, note = audit_with_note(current_project())
    reply = present.flaws(found, "nothing to put right", check=check)
    return reply._replace(notes=[note] if note else [])
