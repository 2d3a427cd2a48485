"""Keeps the full-text indexes up with the views and with the worktree's instruction files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from memsync.brain.state import State, field
from memsync.brain.view import Row, View
from memsync.log.chains import LOCAL, TEAM, Log
from memsync.log.store import Store
from memsync.search import Changes, Document, TextIndex
from memsync.workspace.checkout import Checkout
from memsync.workspace.project import Views

if TYPE_CHECKING:
    from memsync.workspace.repo_entries import RepoEntries

_FOLDERS = {TEAM: "text-team", LOCAL: "text-private"}


def brain_indexes(store: Store, views: Views) -> list[TextIndex]:
    indexes = []
    for view in views:
        if view.log.last:
            indexes.append(_index(store, store.folder / _FOLDERS[view.log.name]))
            with ExitStack() as reading:
                changes = partial(_changes, store, view.log.name, reading)
                indexes[-1].catch_up(_position(view), changes)
    return indexes


def repo_index(checkout: Checkout, repo: RepoEntries) -> TextIndex:
    from memsync.workspace.repo_entries import state_of

    def changes(_: str | None) -> Changes:
        documents = (
            _document(id_, [state_of(section)], {section.layer})
            for id_, section in repo.sections().items()
            if section.status == "active"
        )
        return Changes(version, True, documents, ())

    version = repo.refresh()
    repo.index = repo.index or TextIndex(checkout.cache / "text")
    repo.index.catch_up(version, changes)
    return repo.index


def clear(store: Store) -> None:
    """Delete the brain's indexes, with whatever old text lingers in them."""
    for name in _FOLDERS.values():
        _index(store, store.folder / name).clear()


def _index(store: Store, folder: Path) -> TextIndex:
    """One for as long as the store is open, so that a long-lived process opens it once."""
    with store.read() as txn:
        index: TextIndex = txn.memo.setdefault(folder, TextIndex(folder))
    return index


def _position(view: View) -> str:
    epoch, change = view.meta.get(b"epoch") or b"", view.meta.get(b"change") or b""
    return f"{epoch.hex()}:{int.from_bytes(change)}"


def _changes(store: Store, name: bytes, reading: ExitStack, cursor: str | None) -> Changes:
    # Read afresh: another process may have taken the index past what our caller can see.
    view = View(Log(reading.enter_context(store.read()), name))
    position = _position(view)
    epoch, _, change = (cursor or "").partition(":")
    if epoch != position.partition(":")[0] or int(change) > int(position.partition(":")[2]):
        return Changes(position, True, _documents(view.all()), ())
    ids = list(view.changed_since(int(change)))
    return Changes(position, False, _documents(filter(None, map(view.row, ids))), ids)


def _documents(rows: Iterator[Row]) -> Iterator[Document]:
    for row in rows:
        if row.active and row.state["text"]:
            yield _document(row.id, row.states(), row.layers())


def _document(id_: str, states: list[State], layers: set[str]) -> Document:
    """A disputed entry is found by the words of any of its versions."""
    titles = dict.fromkeys(field(state, "title") or "" for state in states)
    labels = dict.fromkeys(
        label for state in states for label in (*field(state, "tags"), state.get("key", ""))
    )
    filters = {"kind:" + state["kind"] for state in states} | {"layer:" + at for at in layers}
    text = "\n".join(dict.fromkeys(state["text"] for state in states))
    return Document(id_, " ".join(titles), text, " ".join(labels), tuple(sorted(filters)))
