"""The `effective` command."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from memsync.brain.entry import Entry, clipped, headline
from memsync.brain.layers import Effective, Hidden
from memsync.cli import present
from memsync.cli.inputs import current_project
from memsync.cli.options import AS_OF, as_of_notes, check_as_of
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import argument, command, option
from memsync.entries.effective import effective_entries
from memsync.entries.read import show_entry

_REASONS = {"overridden": "overridden", "disabled": "disabled", "locked": "ignored: locked"}


@command(
    "effective",
    argument("PATH", required=False),
    option("--explain", "Draw the layers as a tree, with what is hidden and why."),
    *AS_OF,
    examples=["packages/api/src/orders.ts", "services/billing --explain"],
)
def effective(path: str | None, explain: bool, as_of: str | None, known: bool) -> Reply:
    """Show what applies to a file or folder."""
    check_as_of(as_of, known, "effective")
    project = current_project()
    notes = as_of_notes(project, as_of)
    found = effective_entries(project, path or ".", as_of=as_of, known=known)
    show = partial(show_entry, project, as_of=as_of, known=known)
    return Reply(
        found,
        lambda screen: _show_tree(screen, show, found) if explain else _show_entries(screen, found),
        [*notes, *filter(None, [project.personal.note])],
    )


def _show_entries(screen: Screen, found: Effective) -> None:
    for index, entry in enumerate(found.entries):
        if index:
            screen.line()
        screen.line(*present.heading(entry), (f" from {entry.layer}", "dim"))
        if entry.title:
            screen.line("  ", (entry.title, "bold"))
        screen.text(entry.text or headline(entry), "  ")
        if entry.doubtful:
            screen.line((f"  ({entry.doubtful})", "red"))
    if not found.entries:
        screen.line((f"nothing applies to {found.path}", "dim"))


def _show_tree(screen: Screen, show: Callable[[str], Entry], found: Effective) -> None:
    rows: list[tuple[Entry, Hidden | None]] = [(entry, None) for entry in found.entries]
    rows += ((each.entry, each) for each in found.hidden)
    switches = {each.by for each in found.hidden if each.by and each.reason == "disabled"}
    rows += ((show(id_), None) for id_ in sorted(switches))
    layer_of = {entry.id: entry.layer for entry, _ in rows}
    screen.line((found.layers[0], "bold"))
    for depth, layer in enumerate(found.layers):
        here = [row for row in rows if row[0].layer == layer]
        deeper = found.layers[depth + 1 : depth + 2]
        indent = "   " * depth
        for index, (entry, hidden) in enumerate(here, 1):
            last = index == len(here) and not deeper
            lead = [(indent + ("└─ " if last else "├─ "), "dim"), *present.heading(entry), ": "]
            room = max(
                30,
                min(screen.width, 100) - sum(len(s if isinstance(s, str) else s[0]) for s in lead),
            )
            screen.line(*lead, (clipped(present.gist(entry), room), "dim" if hidden else ""))
            if hidden:
                why = "not for this file"
                if hidden.by:
                    where = layer_of.get(hidden.by) or show(hidden.by).layer
                    why = f"{_REASONS[hidden.reason]} by {present.short_id(hidden.by)} in {where}"
                screen.line((indent + ("   " if last else "│  "), "dim"), (f"  ✗ {why}", "red"))
        for name in deeper:
            screen.line((indent + "└─ ", "dim"), (name, "bold"))
