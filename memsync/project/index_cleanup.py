"""Deletes the indexes of a store's entries, or scrubs erased text out of them."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial

from memsync.brain.view import View
from memsync.errors import MemsyncError
from memsync.log.chains import TEAM, Log, local_logs
from memsync.log.store import Store
from memsync.project.index_feed import cursor_of, folder_name, open_index, view_changes
from memsync.search import TextIndex
from memsync.search.vectors import VectorIndex


def clear_indexes(store: Store) -> None:
    """Deletes the store's full-text and vector indexes."""
    _clear_text_indexes(store)
    for name in _folders("vectors", store):
        VectorIndex(store.folder / name).clear()


def scrub_indexes(store: Store) -> None:
    """Removes erased text from every index. Other vectors are kept, being slow to make."""
    _clear_text_indexes(store)
    with store.read() as txn:
        for view in (View(Log(txn, name)) for name in (TEAM, *local_logs(txn))):
            if (folder := store.folder / folder_name("vectors", view.log.name)).exists():
                try:
                    _scrub_vectors(store, view)
                except MemsyncError:  # deleting needs no room on the disk
                    VectorIndex(folder).clear()


def _scrub_vectors(store: Store, view: View) -> None:
    index = open_index(VectorIndex, store, folder_name("vectors", view.log.name))
    with ExitStack() as reading:
        changes = partial(view_changes, store, view, reading, oldest_first=True)
        index.catch_up(cursor_of(view), changes, None)
    index.scrub()


def _clear_text_indexes(store: Store) -> None:
    """Deletes the full-text indexes, since old text can linger in them."""
    for name in _folders("text", store):
        open_index(TextIndex, store, name).clear()


def _folders(kind: str, store: Store) -> list[str]:
    with store.read() as txn:
        return [folder_name(kind, log) for log in (TEAM, *local_logs(txn))]
