"""Keeps the full-text and vector indexes up with the views and the instruction files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from memsync.brain.state import State, field
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.log.chains import TEAM, Log, local_logs
from memsync.log.store import Store
from memsync.project.checkout import Checkout
from memsync.project.personal import PersonalView
from memsync.project.repo_entries import RepoEntries, state_of
from memsync.project.views import Views
from memsync.search import Document, IndexChanges, TextIndex

if TYPE_CHECKING:
    from memsync.search.model import Model
    from memsync.search.vectors import VectorIndex

    _Index = TypeVar("_Index", TextIndex, VectorIndex)


def _folder(kind: str, log: bytes) -> str:
    return f"{kind}-team" if log == TEAM else f"{kind}-private{log[1:].hex()}"


def _folders(kind: str, store: Store) -> list[str]:
    with store.read() as txn:
        return [_folder(kind, log) for log in (TEAM, *local_logs(txn))]


def brain_indexes(store: Store, views: Views) -> list[TextIndex]:
    indexes = []
    for view in views:
        if view.log.last:
            with _store_of(view, store) as own, ExitStack() as reading:
                index = _index_of(view, TextIndex, own, "text")
                changes = partial(_changes, own, view, reading)
                index.catch_up_to_read(_position(view), changes, save=not view.log.txn.is_in_memory)
                indexes.append(index)
    return indexes


def brain_vectors(store: Store, views: Views, model: Model) -> list[VectorIndex]:
    from memsync.search.vectors import VectorIndex  # noqa: PLC0415 - loads json

    indexes = []
    for view in views:
        if view.log.last:
            with _store_of(view, store) as own, ExitStack() as reading:
                index = _index_of(view, VectorIndex, own, "vectors")
                changes = partial(_changes, own, view, reading, oldest_first=True)
                is_saved = not view.log.txn.is_in_memory
                index.catch_up_to_read(_position(view), changes, model, save=is_saved)
                indexes.append(index)
    return indexes


@contextmanager
def _store_of(view: View, store: Store) -> Iterator[Store]:
    """The store beside which a view's indexes lie. A personal one that fails is left out."""
    if not isinstance(view, PersonalView):
        yield store
        return
    try:
        yield view.store
    except MemsyncError as error:
        view.keeper.note_trouble(error)
    except (ValueError, TypeError):
        view.keeper.note_garbled()


def repo_index(checkout: Checkout, repo: RepoEntries) -> TextIndex:
    version = repo.quick_refresh()
    repo.index = repo.index or TextIndex(checkout.cache / "text")
    repo.index.catch_up_to_read(version, partial(_sections, repo))
    return repo.index


def repo_vectors(
    store: Store, checkout: Checkout, repo: RepoEntries, model: Model
) -> list[VectorIndex]:
    """As of the last look at the instruction files. None where there are none."""
    from memsync.search.vectors import VectorIndex  # noqa: PLC0415 - loads json

    version, sections = repo.seen()
    if not sections:
        return []
    index = _index(VectorIndex, store, os.path.join(checkout.cache, "vectors"))
    index.catch_up_to_read(version, partial(_sections, repo), model)
    return [index]


def clear(store: Store) -> None:
    """Delete the brain's full-text indexes, with whatever old text lingers in them."""
    for name in _folders("text", store):
        _index(TextIndex, store, name).clear()


def clear_all(store: Store) -> None:
    """Deletes the brain's full-text and vector indexes."""
    from memsync.search.vectors import VectorIndex  # noqa: PLC0415 - loads json

    clear(store)
    for name in _folders("vectors", store):
        VectorIndex(store.folder / name).clear()


def scrub(store: Store) -> None:
    """Leave erased text in no index. The other entries keep their vectors, which take long."""
    from memsync.search.vectors import VectorIndex  # noqa: PLC0415 - loads json

    clear(store)
    with store.read() as txn:
        for view in (View(Log(txn, name)) for name in (TEAM, *local_logs(txn))):
            if (folder := store.folder / _folder("vectors", view.log.name)).exists():
                try:
                    _scrub_vectors(store, view)
                except MemsyncError:  # deleting needs no room on the disk
                    VectorIndex(folder).clear()


def _scrub_vectors(store: Store, view: View) -> None:
    from memsync.search.vectors import VectorIndex  # noqa: PLC0415 - loads json

    index = _index(VectorIndex, store, _folder("vectors", view.log.name))
    with ExitStack() as reading:
        changes = partial(_changes, store, view, reading, oldest_first=True)
        index.catch_up(_position(view), changes, None)
    index.scrub()


def _index_of(view: View, kind: type[_Index], store: Store, prefix: str) -> _Index:
    """A view in memory numbers its changes in its own way, so it has indexes of its own."""
    name, txn = _folder(prefix, view.log.name), view.log.txn
    if not txn.is_in_memory:
        return _index(kind, store, name)
    memo = {} if txn.writable else txn.memo  # what a rehearsal wrote is undone
    index: _Index = memo.setdefault(name, kind(store.folder / name))
    return index


def _index(kind: type[_Index], store: Store, name: str) -> _Index:
    """One for as long as the store is open, so that a long-lived process opens it once."""
    memo, key = store.memo, (store.folder, name)
    index: _Index = memo.get(key) or memo.setdefault(key, kind(store.folder / name))
    return index


def _sections(repo: RepoEntries, _: str | None) -> IndexChanges:

    version, sections = repo.seen()
    documents = (
        _document(id_, [state_of(section)], {section.layer})
        for id_, section in sections.items()
        if section.status == "active"
    )
    return IndexChanges(version, True, documents, ())


def _position(view: View) -> str:
    return f"{(view.meta.get(b'epoch') or b'').hex()}:{view.change}"


def _changes(
    store: Store, view: View, reading: ExitStack, cursor: str | None, oldest_first: bool = False
) -> IndexChanges:
    if not view.log.txn.is_in_memory:
        # Read afresh: another process may have taken the index past what our caller can see.
        view = View(Log(reading.enter_context(store.read()), view.log.name))
    position = _position(view)
    epoch, _, change = (cursor or "").partition(":")
    if epoch != position.partition(":")[0] or int(change) > int(position.partition(":")[2]):
        rows = filter(None, map(view.row, view.changed_since(0))) if oldest_first else view.all()
        return IndexChanges(position, True, documents_of(rows), ())
    ids = list(view.changed_since(int(change)))
    return IndexChanges(position, False, documents_of(filter(None, map(view.row, ids))), ids)


def documents_of(rows: Iterator[Row]) -> Iterator[Document]:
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
