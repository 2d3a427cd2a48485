"""The `conflicts` and `resolve` commands."""

from __future__ import annotations

from memsync.brain.entry import headline
from memsync.cli import present
from memsync.cli.inputs import current_project, text_of
from memsync.cli.options import ALLOW_SECRET
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import argument, command, option, usage_error
from memsync.entries.edit import resolve_conflict
from memsync.entries.read import Conflict, list_conflicts


@command("conflicts", examples=[""])
def conflicts() -> Reply:
    """Show where teammates disagree, as diffs."""
    found = list_conflicts(current_project())

    def render(screen: Screen) -> None:
        for index, conflict in enumerate(found):
            if index:
                screen.line()
            _conflict(screen, conflict)
        if not found:
            screen.line("no conflicts")

    return Reply(found, render)


def _conflict(screen: Screen, conflict: Conflict) -> None:
    first, *others = conflict.versions
    name = present.short_id(conflict.id)
    about = f"[{first.key}]" if first.key else headline(first, 50)
    screen.line(("conflict ", "bold"), (name, "yellow"), f" {first.kind} {about} in {first.layer}")
    for other in others:
        if other.id != first.id:
            claim = (
                "have one key" if first.key and first.key == other.key else "supersede one entry"
            )
            screen.line(
                (f"  {present.short_id(first.id)} and {present.short_id(other.id)} {claim}", "dim")
            )
        screen.line((f"  --- {first.rev[:8]}", "red"), present.byline(first))
        screen.line((f"  +++ {other.rev[:8]}", "green"), present.byline(other))
        present.field_changes(screen, first, other, "  ")
        present.text_changes(screen, first.text, other.text, "  ")
    screen.line((f"  settle it: memsync resolve {name} --take REV | --text TEXT", "dim"))


@command(
    "resolve",
    argument("ID"),
    option("--take REV", "Prefer this version where they clash; keep whatever merged cleanly."),
    option("--text TEXT", "Use this text instead; - reads standard input."),
    ALLOW_SECRET,
    examples=["3f2a --take 9c01", '3f2a --text "Wait 20 minutes"'],
)
def resolve(id: str, take: str | None, text: str | None, allow_secret: bool) -> Reply:
    """Settle a conflict.

    Where two entries claim one key, the one you choose stays and the others are archived.
    """
    if (take is None) == (text is None):
        raise usage_error("give one of --take REV and --text TEXT", "resolve")
    text = None if text is None else text_of(text)
    entry = resolve_conflict(current_project(), id, take=take, text=text, allow_secret=allow_secret)
    return present.changed("resolved", entry)
