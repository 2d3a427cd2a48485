"""effective, disable, layers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from memsync import Entry
from memsync.brain.entry import clipped, headline
from memsync.brain.layers import Effective, Hidden
from memsync.cli import present
from memsync.cli.inputs import workspace
from memsync.cli.output import Reply, Screen
from memsync.cli.spec import argument, command, option
from memsync.cli.timing import AS_OF, project_with_notes
from memsync.entries.read import show_entry
from memsync.entries.search import effective_entries
from memsync.upkeep.audit import lost_layers
from memsync.words import plural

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
    brain, notes = project_with_notes(as_of, known, "effective")
    found = effective_entries(brain, path or ".", as_of=as_of, known=known)
    show = partial(show_entry, brain, as_of=as_of, known=known)
    return Reply(
        found,
        lambda screen: _tree(screen, show, found) if explain else _whole(screen, found),
        [*notes, *filter(None, [brain.personal.note])],
    )


def _whole(screen: Screen, found: Effective) -> None:
    for index, entry in enumerate(found.entries):
        if index:
            screen.line()
        screen.line(*present.heading(entry), (f" from {entry.layer}", "dim"))
        if entry.title:
            screen.line("  ", (entry.title, "bold"))
        screen.text(entry.text or headline(entry), "  ")
    if not found.entries:
        screen.line((f"nothing applies to {found.path}", "dim"))


def _tree(screen: Screen, show: Callable[[str], Entry], found: Effective) -> None:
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
                    why = f"{_REASONS[hidden.reason]} by {present.short(hidden.by)} in {where}"
                screen.line((indent + ("   " if last else "│  "), "dim"), (f"  ✗ {why}", "red"))
        for name in deeper:
            screen.line((indent + "└─ ", "dim"), (name, "bold"))


@command(
    "disable",
    argument("KEY"),
    option("--layer DIR", "From where. Default: the nearest package, else the root."),
    option("--private", "Only for yourself."),
    examples=["logging --layer packages/web", "3f2a91c0 --private"],
)
def disable(key: str, layer: str | None, private: bool) -> Reply:
    """Switch off an inherited entry from a layer down.

    KEY is its key or its id. To switch it on again, archive the entry that this makes.
    """
    entry = workspace().disable(key, layer=layer, private=private)
    said = f" {present.short(entry.key or '')} from {entry.layer} down"
    restores = "".join(f"; memsync restore {present.short(old)}" for old in entry.supersedes)
    undo = f" (undo: memsync archive {present.short(entry.id)}{restores})"
    return Reply(
        {"entry": entry}, lambda screen: screen.line(("disabled", "bold"), said, (undo, "dim"))
    )


@command("layers", examples=[""])
def layers() -> Reply:
    """List the packages, and the other folders that have entries."""
    brain = workspace()
    found = brain.layers()
    rows = (
        [each.layer, str(each.entries), str(each.repo_entries), "package" if each.package else ""]
        for each in found
    )
    headings = ("LAYER", "ENTRIES", "IN FILES", "")
    return Reply(found, lambda screen: screen.table(headings, rows), lost_layers(brain._project))


@command("layers move", argument("OLD"), argument("NEW"), examples=["packages/api services/api"])
def move(old: str, new: str) -> Reply:
    """Move the entries of a renamed folder, and the globs that name it.

    A branch that still has only the old folder keeps its entries there.
    """
    brain = workspace()
    moved = plural(len(brain.move_layer(old, new)), "entry", "entries")
    said = f"{moved} to {brain._project.checkout.layer(new)}"
    return Reply(brain.layers(), lambda screen: screen.line(("moved ", "bold"), said))
