"""The options that commands in several modules share."""

from __future__ import annotations

from contextlib import suppress

from memsync.brain.kinds import KINDS
from memsync.cli.spec import option, usage_error
from memsync.project.project import Project

# For writing an entry.
ALLOW_SECRET = option("--allow-secret", "Keep text that only looks like a credential.")
TITLE = option("--title T", "A short title.")
KEY = option("--key KEY", "A name by which deeper layers override, extend or disable it.")
TAG = option("--tag T", "Add a tag.", name="tags", many=True)
EXTEND = option("--extend", "Add to the inherited entry with this key, instead of replacing it.")
LOCK = option("--lock", "Forbid overriding or disabling it below. Admins only.")
PIN = option("--pin", "Load it in every session, and never let it decay.")
CONFIDENCE = option("--confidence X", "How sure you are, from 0 to 1.")
CITE = option("--cite PATH[#SYMBOL]", "Code that it rests on.", many=True)
FORBID = option("--forbid REGEX", "A line that must not be added.", many=True)
FORBID_COMMAND = option("--forbid-command REGEX", "A command that must not be run.", many=True)

# For reading entries.
ONLY_KIND = option("--kind K", "Only this kind.", choices=tuple(KINDS))
AS_OF = (
    option("--as-of TIME", "As it stood then: an age such as 3d, or ISO 8601."),
    option("--known", "With --as-of: only what had reached this machine by then."),
)
PERIOD = (
    option("--since TIME", "Only those created then or later."),
    option("--until TIME", "Only those created then or earlier."),
)


def parse_confidence(word: str, command: str) -> float:
    with suppress(ValueError):
        if 0 <= (value := float(word.replace(",", "."))) <= 1:
            return value
    raise usage_error("--confidence takes a number from 0 to 1, such as 0.8", command)


def check_as_of(as_of: str | None, known: bool, command: str) -> None:
    if known and as_of is None:
        raise usage_error("--known needs --as-of TIME", command)


def as_of_notes(project: Project, as_of: str | None) -> list[str]:
    """Returns a note on what a read of the past leaves out, if it leaves anything out."""
    if as_of is None or not project.repo_entries.ids():
        return []
    return ["instruction files are left out of the past; `git log` has their history"]
