"""audit."""

from __future__ import annotations

from memsync.cli import present
from memsync.cli.inputs import workspace
from memsync.cli.output import Reply
from memsync.cli.spec import command, option


@command("audit", option("--check", "Exit with 1 if there are findings."), examples=["", "--check"])
def audit(check: bool) -> Reply:
    """Find duplicates, contradictions, conflicts, lost layers and idle overrides.

    It changes nothing: each finding comes with a command that would settle it.
    """
    found, note = workspace()._audit()
    reply = present.flaws(found, "nothing to put right", check=check)
    return reply._replace(notes=[note] if note else [])
