"""Searches the entries: by keyword or meaning, then weighed by decay, time and links."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from memsync.brain.entry import Entry
from memsync.brain.layers import Effective, effective, layers_above
from memsync.brain.moves import place_here
from memsync.brain.revision import is_entry_id
from memsync.brain.state import checked, is_active, one_of
from memsync.brain.view import Row, View
from memsync.entries.episodes import with_episodes
from memsync.entries.excerpts import abridged
from memsync.entries.links import with_neighbours
from memsync.entries.periods import newest_hits, parse_period
from memsync.entries.reader import Reader
from memsync.errors import MemsyncError
from memsync.project.branches import FOLDER, clone_of, worktree_of
from memsync.project.checkout import Checkout
from memsync.project.project import Project
from memsync.project.repo_entries import RepoEntries, is_shadowed
from memsync.project.results import Found, Hit
from memsync.project.views import Views
from memsync.search import Hit as Match
from memsync.search import search
from memsync.search.fusion import DEPTH, fuse
from memsync.search.model import any_loaded
from memsync.usage.uses import Uses

_PAST_NOTE = "searched by keyword only, as only today's texts are embedded"
_MIN_DEPTH = 20  # hits to fetch, so that decay orders the first few alike whatever the limit
# This many top hits count as used, if they have this share of the best score.
_MAX_COUNTED, _MIN_COUNTED_SCORE = 3, 0.9


def effective_entries(
    project: Project,
    path: str | os.PathLike[str] = ".",
    *,
    as_of: str | None = None,
    known: bool = False,
) -> Effective:
    """Returns what applies to a file or folder, outermost layer first, and what is hidden there."""
    reader = Reader(project, as_of, known)
    with reader.views() as views:
        target, is_file = target_path(project, views, path)
        above = layers_above(target)
        rows = {(v.scope, r.id): (v, r) for v in views for at in above for r in v.in_layer(at)}
        in_place = [e for e in reader.repo_entries.shown(views.team, above) if e.status == "active"]
        entries = (
            placed_entries(project.checkout, reader.repo_entries, rows.values(), above) + in_place
        )
    return effective(entries, target, is_file=is_file, aliases=reader.repo_entries.aliases(entries))


def search_entries(
    project: Project,
    query: str = "",
    *,
    path: str | os.PathLike[str] | None = None,
    kind: str | None = None,
    limit: int = 10,
    mode: str = "auto",
    since: str | None = None,
    until: str | None = None,
    as_of: str | None = None,
    known: bool = False,
) -> Found:
    """Searches for a user or an assistant, and counts the best hits as used.

    `Workspace.search` describes the arguments.
    """
    reader = Reader(project, as_of, known)
    span = None
    if since is not None or until is not None:
        span = parse_period(since, until)
    found = find_entries(
        project, query, path=path, kind=kind, limit=limit, mode=mode, span=span, reader=reader
    )
    if query.strip() and not reader.is_past:
        _count_uses(project, found)
    return found


def _count_uses(project: Project, found: Found) -> None:
    Uses(project.checkout.local).note(
        hit.id
        for hit in found.results[:_MAX_COUNTED]
        if hit.scope != "repo" and hit.score >= _MIN_COUNTED_SCORE * found.results[0].score
    )


def find_entries(
    project: Project,
    query: str,
    *,
    path: str | os.PathLike[str] | None = None,
    kind: str | None = None,
    limit: int = 10,
    mode: str = "auto",
    span: range | None = None,
    reader: Reader | None = None,
) -> Found:
    """Searches without counting a use, for hooks and other callers that no person asked."""
    one_of("search mode", mode, ("auto", "keyword", "hybrid"))
    if limit < 1:
        raise MemsyncError("invalid", "the limit must be at least 1", "try --limit 10")
    kind = None if kind is None else checked(kind=kind)["kind"]
    require = [] if kind is None else [["kind:" + kind]]
    reader = reader or Reader(project)
    with reader.views() as views:
        target = None if path is None else target_path(project, views, path)
        if target:
            require.append(["layer:" + layer for layer in layers_above(target[0])])
        visible = SearchFilter(project, reader.repo_entries, views, target, kind, span)
        accept = visible.accepts
        if span is not None and not query.strip():
            latest = tuple(map(abridged, newest_hits(views, span, limit, visible.allowed)))
            return Found(mode="keyword", results=latest, note=None)
        indexes = reader.text_indexes(views)
        by_keyword = partial(search, indexes, query, require=require, accept=accept)
        depth = max(limit, _MIN_DEPTH)
        if reader.is_past:
            used, hits = "keyword", by_keyword(limit=depth)
            note = _PAST_NOTE if mode == "hybrid" else None
        else:
            used, hits, note = rank(project, views, query, mode, depth, by_keyword, require, accept)
        hits = reader.tiers(views).weighed(hits, visible.rows())
        if kind in (None, "episode"):
            hits = in_time(views, query, hits, depth, by_keyword, accept)
        hits = hits[:limit]
        results = [Hit(**vars(visible.entry(hit.id)), score=hit.score) for hit in hits]
        results = with_neighbours(views, results, limit, visible.allowed)
    shown = tuple(abridged(hit, query) for hit in results)
    return Found(mode=used, results=shown, note=note or project.personal.note)


def rank(
    project: Project,
    views: Views,
    query: str,
    mode: str,
    limit: int,
    by_keyword: Callable[..., list[Match]],
    require: Sequence[Sequence[str]],
    accept: Callable[[str], bool],
) -> tuple[str, list[Match], str | None]:
    """Runs a search in `mode`. Returns the mode used, the hits, and a note for the user.

    If search by meaning fails, keywords still answer.
    """
    if mode == "keyword" or not query.strip():
        return "keyword", by_keyword(limit=limit), None
    if mode == "auto" and not any_loaded() and (hits := by_keyword(limit=limit)):
        return "keyword", hits, None
    from memsync.project import vector_indexes  # noqa: PLC0415 - loads sqlite3 and json

    depth = max(DEPTH, limit)
    try:
        if not (model := vector_indexes.model_for(project.checkout)):
            raise vector_indexes.absence(project.checkout)
        if mode == "auto" and not model.is_loaded and (hits := by_keyword(limit=limit)):
            return "keyword", hits, None
        close, missing = vector_indexes.search_by_meaning(
            project, views, model, query, mode=mode, limit=depth, require=require, accept=accept
        )
    except MemsyncError as error:
        note = f"searched by keyword only, as {error.message}; {error.hint}"
        is_usual = mode == "auto" and error.code in ("model_off", "no_model", "not_english")
        return "keyword", by_keyword(limit=limit), None if is_usual else note
    hits = fuse(by_keyword(limit=depth), close)[:limit]
    return "hybrid", hits, vector_indexes.backlog(missing)


def target_path(project: Project, views: Views, typed: str | os.PathLike[str]) -> tuple[str, bool]:
    """Returns a typed path from the root, and whether it is a file. It need not exist yet."""
    target = project.checkout.relative(typed)
    checked(layer=target)
    if os.path.exists(project.root / target):
        return target, not project.checkout.has_folder(target)
    is_layer = any(any(view.in_layer(target)) for view in views)
    has_suffix = "." in target.rpartition("/")[2][1:]
    return target, has_suffix and not is_layer and not os.fspath(typed).endswith("/")


def placed_entries(
    checkout: Checkout, repo: RepoEntries, rows: Iterable[tuple[View, Row]], above: list[str]
) -> list[Entry]:
    """Returns the rows as entries, each in the nearest layer of `above` that it has here.

    Rows in none of those layers are left out, as are agents' warnings about other worktrees.
    """
    entries = []
    for view, row in rows:
        if row.state["kind"] == "warning" and _is_elsewhere(checkout, view, row):
            continue
        states = [state for state in (row.state, *row.states()) if is_active(state)]
        places = [place_here(state, checkout.has_folder) for state in states]
        if places := [place for place in places if place[0] in above]:
            layer, files = max(places, key=lambda place: above.index(place[0]))
            key = repo.current_key(row.state)
            entries.append(view.entry(row)._replace(layer=layer, files=files, key=key))
    return entries


def _is_elsewhere(checkout: Checkout, view: View, row: Row) -> bool:
    """Whether it is an agent's warning about another worktree."""
    tags = row.state.get("tags", ()) if view.scope == "private" else ()
    places = [tag for tag in tags if tag.startswith(FOLDER)]
    is_ours = row.state.get("clone") in (None, clone_of(checkout))
    return bool(places) and not (is_ours and worktree_of(checkout) in places)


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
        return self._project.here(*found) if isinstance(found, tuple) else found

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
            tied = related(views, repo.names(views, {id_}, aliases))
            found += placed_entries(self._project.checkout, repo, tied, layers_above(path))
            found = list(effective(found, path, is_file=is_file, aliases=aliases).entries)
        return next((each for each in reversed(found) if each.id == id_), None)


def in_time(
    views: Views,
    query: str,
    hits: list[Match],
    depth: int,
    by_keyword: Callable[..., list[Match]],
    accept: Callable[[str], bool],
) -> list[Match]:
    """Ranks the episodes among the hits by their time too. With no episodes, it costs nothing."""
    if not any(any(view.episodes(0, is_later=True)) for view in views):
        return hits

    return with_episodes(views, query, hits, depth, by_keyword, accept)


def related(views: Views, ids: set[str]) -> list[tuple[View, Row]]:
    """Returns these entries and all those tied to them by keys, as only those can hide them."""
    found: dict[tuple[str, str], tuple[View, Row]] = {}
    names, seen = sorted(ids), set(ids)
    for name in names:
        for view in views:
            for row in (view.row(name) if is_entry_id(name) else None, *view.with_key(name)):
                if row and row.active:
                    found[view.scope, row.id] = view, row
                    names += {row.id, row.state.get("key", row.id)} - seen
                    seen.update(names[-2:])
    return list(found.values())
