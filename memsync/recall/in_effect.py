"""Tells whether an entry holds where a session works, given overrides, disables and locks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from memsync.brain.entry import Entry
from memsync.brain.globs import matches
from memsync.brain.layers import effective, layers_above
from memsync.brain.moves import is_within
from memsync.brain.view import Row, View
from memsync.entries.overrides import placed_entries, rows_tied_by_key
from memsync.project.project import Project
from memsync.project.repo_entries import is_shadowed
from memsync.project.views import Views

_SPECIAL = frozenset(("key", "moved", "source"))  # fields with which an entry's place is not plain


class InEffect:
    """Looks entries up for a session in `folder` that has touched `places`."""

    def __init__(
        self, project: Project, views: Views, folder: str, places: Sequence[str] = ()
    ) -> None:
        self._project, self._views, self._folder, self._places = project, views, folder, places
        self._filled = [view for view in views if view.log.last]
        self._known: dict[str, Entry | None] = {}
        self.has_hidden = False  # whether an entry was overridden or disabled at each of the places

    def is_near(self, layers: Iterable[str]) -> bool:
        """Says whether a layer is above or below the folder, or holds a touched place."""
        return any(
            is_within(layer, self._folder)
            or any(is_within(place, layer) for place in (self._folder, *self._places))
            for layer in layers
        )

    def entry(self, id_: str) -> Entry | None:
        """Returns the entry, unless it is far away or hidden at each place where it could apply."""
        if id_ not in self._known:
            self._known[id_] = self._look_up(id_)
        return self._known[id_]

    def _look_up(self, id_: str) -> Entry | None:
        rows = [(view, row) for view in self._filled if (row := view.row(id_)) and row.active]
        if len(rows) == 1 and self._is_plain(*rows[0]):
            view, row = rows[0]
            return view.entry(row) if self.is_near([row.state["layer"]]) else None
        if any(self._repeats_a_root_entry(view, row) for view, row in rows):
            return None
        views, repo = self._views, self._project.repo_entries
        found, section = [], None if rows else repo.sections().get(id_)
        if section and section.status == "active" and not is_shadowed(section, views.team):
            found.append(repo.entry(id_))
        layers = {at for _, row in rows for at in row.layers()} | {e.layer for e in found}
        aliases = repo.aliases(view.entry(row) for view, row in rows if "source" in row.state)
        related = rows_tied_by_key(views, repo.override_keys(views, {id_}, aliases))
        globs = rows[0][1].state.get("files", ()) if rows else section.files if section else ()
        places = [place for place in self._places if any(is_within(place, at) for at in layers)]
        below = sorted(at for at in layers if is_within(at, self._folder))
        for path in places or below or [self._folder]:
            is_file = path in places and not self._project.checkout.has_folder(path)
            entries = placed_entries(self._project.checkout, repo, related, layers_above(path))
            shown = effective(
                found + entries, path, is_file=is_file and matches(globs, path), aliases=aliases
            )
            for entry in shown.entries:
                if entry.id == id_ and entry.mode != "disable":
                    return entry
            self.has_hidden |= bool(places) and any(each.entry.id == id_ for each in shown.hidden)
        return None

    def _is_plain(self, view: View, row: Row) -> bool:
        """Says whether nothing can hide or move the entry, as is true of most."""
        return (
            _SPECIAL.isdisjoint(row.state)
            and not row.disputed
            and row.state["kind"] != "warning"
            and view is not self._views.personal
            and not any(any(each.with_key(row.id)) for each in self._filled)
        )

    def _repeats_a_root_entry(self, view: View, row: Row) -> bool:
        """Says whether a personal entry repeats one in the root layer, as `profile`'s may."""
        if view is not self._views.personal:
            return False
        shared = self._views.team_and_private
        twins = (twin for each in shared for twin in each.with_text(".", row.state["text"]))
        plain = (twin for twin in twins if twin.state.keys().isdisjoint(("key", "files")))
        return any(twin.state["kind"] == row.state["kind"] for twin in plain)
