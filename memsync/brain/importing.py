"""Taking an entry from a file, so that importing again neither reverts nor revives anything."""

from __future__ import annotations

from memsync.brain import revision
from memsync.brain.editor import Dates, Editor
from memsync.brain.history import History
from memsync.brain.judge import verdicts_of
from memsync.brain.state import State, changed
from memsync.errors import MemsyncError


def import_state(
    editor: Editor,
    entry: str,
    state: State,
    *,
    created: int | None = None,
    updated: int | None = None,
) -> str:
    """Says what happened: added, updated or unchanged. The times are the file's own claim."""
    view = editor.view
    row = view.row(entry)
    new = revision.make(entry, (), state, imported=True)
    if new.id in verdicts_of(view.log).erased.get(entry, ()):
        return "unchanged"
    if row is None:
        editor.begin(new, Dates(created, updated))
        return "added"
    history = History(view, entry)
    parents = history.latest_imports()
    if state == row.state and not parents:
        return "unchanged"
    earlier = (id_ for id_, node in history.nodes.items() if node.imported or not parents)
    if any(history.state(id_) == state for id_ in earlier):
        return "unchanged"
    if updated and any(updated < history.nodes[id_].credit.time for id_ in parents):
        raise MemsyncError(
            "invalid", "a newer version of it was imported before", "import the newer store"
        )
    # A child of the last imports merges with whatever the team has changed since. Where part of
    # the history is not here, the import may be in that part, and an edit would overwrite them.
    parents = parents or (row.parents if history.regular else ())
    new = revision.make(entry, parents, state, imported=True)
    editor.commit(new, row.states(), **({"time": updated} if updated else {}))
    return "updated"


def import_fields(editor: Editor, entry: str, fields: dict[str, object], dates: Dates) -> str:
    """The same, for a row that gives only some fields. Its dates count only if it is new."""
    base: State = {"kind": "note", "layer": "."}
    if row := editor.view.row(entry):
        history = History(editor.view, entry)
        imports = history.latest_imports()
        base = history.state(min(imports)) if imports else row.state
    created, updated = Dates() if row else dates
    return import_state(editor, entry, changed(base, **fields), created=created, updated=updated)
