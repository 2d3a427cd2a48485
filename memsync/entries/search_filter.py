"""Filters a search's matches by period, by path, and by what overrides them there."""

from __future__ import annotations

from memsync.brain.entry import Entry
from memsync.brain.layers import effective, layers_above
from memsync.brain.view import Row, View
from memsync.entries.overrides import placed_entries, rows_tied_by_key
from memsync.project.project import Project
from memsync.project.repo_entries import RepoEntries, is_shadowed
from memsync.project.views import Views


class SearchFilter:
    """Decides which of one search's matches may be shown, and turns them into entries."""

    def __init__(
        self,
        project: Project,
        repo: RepoEntries,
        views: Views,
        target: tuple[str, bool] | None,
        kind: str | None,
        span: range | None,
    ) -> None:
        self._project, self._repo, self._views = project, repo, views
        self._target, self._kind, self._span = target, kind, span
        self._nonempty = [view for view in views if view.log.last]
        # Most accepted matches are never shown, so a row becomes an `Entry` only when needed.
        self._seen: dict[str, Entry | tuple[View, Row] | None] = {}

    def accepts(self, id_: str) -> bool:
        """Whether a match may be shown. It ignores the kind, which the indexes filter by."""
        if id_ not in self._seen:
            self._seen[id_] = self._resolve(id_)
        return self._seen[id_] is not None

    def entry(self, id_: str) -> Entry:
        """Returns the entry for an id that was accepted."""
        found = self._seen[id_]
        assert found  # it was accepted
        return self._project.entry_in_checkout(*found) if isinstance(found, tuple) else found

    def allowed(self, id_: str) -> Entry | None:
        """Returns the entry for an id that came from no index, if it passes every filter."""
        found = self.entry(id_) if self.accepts(id_) else None
        return found if found and self._kind in (None, found.kind) else None

    def rows(self) -> dict[str, Row]:
        """Returns the rows that were read so far, by id."""
        return {id_: each[1] for id_, each in self._seen.items() if isinstance(each, tuple)}

    def _resolve(self, id_: str) -> Entry | tuple[View, Row] | None:
        rows = [(view, row) for view in self._nonempty if (row := view.row(id_)) and row.active]
        if self._span is not None and not any(row.created in self._span for _, row in rows):
            return None
        if rows and not self._target:
            return rows[-1]

        repo, views = self._repo, self._views
        section = None if rows else repo.sections().get(id_)
        found = [repo.entry(id_)] if section and not is_shadowed(section, views.team) else []
        if self._target and (rows or found):
            path, is_file = self._target
            aliases = repo.aliases(view.entry(row) for view, row in rows)
            tied = rows_tied_by_key(views, repo.override_keys(views, {id_}, aliases))
            found += placed_entries(self._project.checkout, repo, tied, layers_above(path))
            found = list(effective(found, path, is_file=is_file, aliases=aliases).entries)
        return next((each for each in reversed(found) if each.id == id_), None)
