"""The options that choose a time, for the commands that share them."""

from __future__ import annotations

from memsync.cli.inputs import project
from memsync.cli.spec import option, usage_error
from memsync.project.project import Project

AS_OF = (
    option("--as-of TIME", "As it stood then: an age such as 3d, or ISO 8601."),
    option("--known", "With --as-of: only what had reached this machine by then."),
)
PERIOD = (
    option("--since TIME", "Only those created then or later."),
    option("--until TIME", "Only those created then or earlier."),
)


def project_with_notes(as_of: str | None, known: bool, path: str) -> tuple[Project, list[str]]:
    """Opens the project, and returns it with notes on what a read of the past leaves out."""
    if known and as_of is None:
        raise usage_error("--known needs --as-of TIME", path)
    present = project()
    note = "instruction files are left out of the past; `git log` has their history"
    notes = [note] if as_of is not None and present.repo.ids() else []
    return present, notes
