"""history, revert, conflicts, resolve, log."""

from __future__ import annotations

from typing import Any

from memsync.brain.entry import Version, headline
from memsync.cli import present
from memsync.cli.inputs import ALLOW_SECRET, text_of, workspace
from memsync.cli.output import Reply, Rows, Screen
from memsync.cli.spec import argument, command, option, usage_error
from memsync.project.results import Conflict, Learned


@command(
    "history",
    argument("ID"),
    option("--learned", "Also say when each revision reached this machine."),
    examples=["3f2a", "3f2a --learned"],
)
def history(id: str, learned: bool) -> Reply:
    """Show an entry's revisions, oldest first."""
    versions = workspace().history(id, learned=learned)

    def render(screen: Screen) -> None:
        by_rev = {version.rev: version for version in versions}
        for version in versions:
            parents = [by_rev[parent] for parent in version.parents if parent in by_rev]
            after = f"  after {', '.join(p.rev[:8] for p in parents)}" if parents else ""
            if isinstance(version, Learned):
                after = f", learned here {present.when(version.learned)}{after}"
            screen.line((version.rev[:8], "yellow"), _byline(version), (after, "dim"))
            if parents:
                present.field_changes(screen, parents[0], version, "  ")
            present.text_changes(screen, parents[0].text if parents else "", version.text, "  ")

    return Reply(versions, render)


@command("revert", argument("ID"), argument("REV"), ALLOW_SECRET, examples=["3f2a 9c01"])
def revert(id: str, rev: str, allow_secret: bool) -> Reply:
    """Return an entry to an earlier revision, as a new one."""
    return present.changed("reverted", workspace().revert(id, rev, allow_secret=allow_secret))


@command("conflicts", examples=[""])
def conflicts() -> Reply:
    """Show where teammates disagree, as diffs."""
    found = workspace().conflicts()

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
    name = present.short(conflict.id)
    about = f"[{first.key}]" if first.key else headline(first, 50)
    screen.line(("conflict ", "bold"), (name, "yellow"), f" {first.kind} {about} in {first.layer}")
    for other in others:
        if other.id != first.id:
            claim = (
                "have one key" if first.key and first.key == other.key else "supersede one entry"
            )
            screen.line(
                (f"  {present.short(first.id)} and {present.short(other.id)} {claim}", "dim")
            )
        screen.line((f"  --- {first.rev[:8]}", "red"), _byline(first))
        screen.line((f"  +++ {other.rev[:8]}", "green"), _byline(other))
        present.field_changes(screen, first, other, "  ")
        present.text_changes(screen, first.text, other.text, "  ")
    screen.line((f"  settle it: memsync resolve {name} --take REV | --text TEXT", "dim"))


def _byline(version: Version) -> str:
    return f"  {present.credit(version)}, {present.when(version.time)}"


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
    entry = workspace().resolve(id, take=take, text=text, allow_secret=allow_secret)
    return present.changed("resolved", entry)


@command(
    "log",
    option("--limit N", "At most this many.", number=True),
    option("--author A", "Only this teammate's."),
    option("--via V", "Only those made this way: cli, import, mcp or agent."),
    option("--since TIME", "Only since then: an age such as 3d, or ISO 8601."),
    examples=["--limit 20", "--author ana --since 3d"],
)
def log(**filters: Any) -> Reply:
    """Show what the team changed, newest first."""
    changes = workspace().log(**filters)
    rows: Rows = (
        [
            (present.short(c.id), "yellow"),
            (present.when(c.time), "dim"),
            c.author or "",
            c.via,
            c.summary,
        ]
        for c in changes
    )
    return Reply(changes, lambda screen: screen.table(("ID", "WHEN", "WHO", "VIA", "WHAT"), rows))
