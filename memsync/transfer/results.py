"""What imports and exports return. Their fields are the command line's JSON."""

from __future__ import annotations

from memsync.brain.value import Value
from memsync.project.results import Skipped


class Imported(Value):
    added: int
    updated: int
    unchanged: int
    removed: tuple[str, ...]
    skipped: tuple[Skipped, ...]


class FileChange(Value):
    """What was done to one generated file."""

    path: str
    action: str  # created, updated, removed, unchanged or skipped
    reason: str | None
