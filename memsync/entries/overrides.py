"""Finds the entries that can hide one another, and the layer in which each applies."""

from __future__ import annotations

from collections.abc import Iterable

from memsync.brain.entry import Entry
from memsync.brain.evidence import waits_for_branch
from memsync.brain.moves import place_here
from memsync.brain.revision import is_entry_id
from memsync.brain.state import is_active
from memsync.brain.view import Row, View
from memsync.project.branches import WORKTREE, clone_of, worktree_tag
from memsync.project.checkout import Checkout
from memsync.project.repo_entries import RepoEntries
from memsync.project.views import Views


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
            if key and waits_for_branch(row.state) and _lacks_its_work(checkout, repo, view, row):
                key = None  # until then it hides nothing
            entries.append(view.entry(row)._replace(layer=layer, files=files, key=key))
    return entries


def _lacks_its_work(checkout: Checkout, repo: RepoEntries, view: View, row: Row) -> bool:
    from memsync.standing.checker import Checker  # noqa: PLC0415 - runs git, and may parse

    (found,) = Checker(checkout, repo, thorough=False).check([(view.entry(row), row.state)])
    return found.standing == "elsewhere"


def _is_elsewhere(checkout: Checkout, view: View, row: Row) -> bool:
    """Whether it is an agent's warning about another worktree."""
    tags = row.state.get("tags", ()) if view.scope == "private" else ()
    places = [tag for tag in tags if tag.startswith(WORKTREE)]
    is_ours = row.state.get("clone") in (None, clone_of(checkout))
    return bool(places) and not (is_ours and worktree_tag(checkout) in places)


def rows_tied_by_key(views: Views, ids: set[str]) -> list[tuple[View, Row]]:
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
