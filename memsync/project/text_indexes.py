"""Opens the full-text indexes, brought up to date with the entries and the instruction files."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial

from memsync.log.store import Store
from memsync.project.checkout import Checkout
from memsync.project.index_feed import (
    cursor_of,
    section_changes,
    store_of,
    view_changes,
    view_index,
)
from memsync.project.repo_entries import RepoEntries
from memsync.project.views import Views
from memsync.search import TextIndex


def entry_indexes(store: Store, views: Views) -> list[TextIndex]:
    """Returns the up-to-date index of each view that has any records."""
    indexes = []
    for view in views:
        if view.log.last:
            with store_of(view, store) as own, ExitStack() as reading:
                index = view_index(view, TextIndex, own, "text")
                changes = partial(view_changes, own, view, reading)
                index.catch_up_to_read(cursor_of(view), changes, save=not view.log.txn.is_in_memory)
                indexes.append(index)
    return indexes


def repo_index(checkout: Checkout, repo: RepoEntries) -> TextIndex:
    """Returns the up-to-date index of the instruction files."""
    version = repo.quick_refresh()
    repo.index = repo.index or TextIndex(checkout.cache / "text")
    repo.index.catch_up_to_read(version, partial(section_changes, repo))
    return repo.index
