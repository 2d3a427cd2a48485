"""Result classes that several features return. Their fields are the command line's JSON."""

from __future__ import annotations

from memsync.brain.value import Value


class Skipped(Value):
    """A file that was left out, and why."""

    path: str
    reason: str


class Flaw(Value):
    """Something about an entry or a layer that a person should look at."""

    type: str
    id: str | None
    message: str
    suggestion: str | None = None  # what to do: a command, where there is one
    related: tuple[str, ...] = ()  # other entries' ids
