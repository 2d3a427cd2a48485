"""What every part of a workspace shares: the store, its views, and finding an entry in them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from memsync.brain.entry import Entry
from memsync.brain.moves import place_here
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.files import on_disk, replacing
from memsync.log.chains import Log
from memsync.log.record import DROPPED
from memsync.log.tables import Txn
from memsync.workspace.checkout import Checkout
from memsync.workspace.own.personal import Personal
from memsync.workspace.stores import open_store

if TYPE_CHECKING:
    from memsync.brain.editor import Editor
    from memsync.log.author import Author
    from memsync.log.crypto import KeyPair
    from memsync.workspace.entries.past import Past
    from memsync.workspace.entries.repo_entries import RepoEntries
    from memsync.workspace.home import Home

Progress = Callable[[str, int], None]  # what is being done, and how many so far


def silent(doing: str, count: int) -> None:
    """Progress that nobody is watching."""


class Views:
    """The checkout's two views and, from a store of its own, the personal one if there is one."""

    def __init__(self, team: View, private: View, personal: View | None = None) -> None:
        self.team, self.private, self.personal = team, private, personal
        self.here = team, private

    @classmethod
    def of(cls, txn: Txn, private_log: bytes) -> Views:
        return cls(View(Log(txn)), View(Log(txn, private_log)))

    def __iter__(self) -> Iterator[View]:
        return iter((*self.here, self.personal) if self.personal else self.here)

    def catch_up(self) -> None:
        from memsync.brain.catchup import catch_up

        for view in self.here:
            catch_up(view)

    def active(self) -> Iterator[tuple[View, Row]]:
        return ((view, row) for view in self for row in view.all() if row.active)

    def row(self, id_: str) -> Row | None:
        for view in self:
            if row := view.row(id_):
                return row
        return None


class Project:
    def __init__(self, checkout: Checkout, *, via: str, progress: Progress) -> None:
        self._checkout, self._via, self._progress = checkout, via, progress
        self._store = open_store(checkout)

    @property
    def root(self) -> Path:
        return self._checkout.root

    @cached_property
    def _home(self) -> Home:
        from memsync.workspace.home import Home

        return Home(self._checkout.home)

    @cached_property
    def _personal(self) -> Personal:
        return Personal(self._checkout)

    @cached_property
    def _device(self) -> KeyPair:
        if not self._checkout.token:
            return self._home.device()
        from memsync.log import passes
        from memsync.log.crypto import KeyPair

        return KeyPair(passes.decode(self._checkout.token, "token").seed)

    @cached_property
    def _repo(self) -> RepoEntries:
        from memsync.workspace.entries.repo_entries import RepoEntries

        return RepoEntries(self._checkout)

    @contextmanager
    def _reading(self) -> Iterator[Views]:
        """The views, caught up. If they are already, this takes no lock and writes nothing."""
        with self._personal.reading() as personal, self._reading_here() as views:
            yield Views(*views.here, personal)

    @contextmanager
    def _reading_here(self) -> Iterator[Views]:
        def here(txn: Txn) -> Views:
            return Views.of(txn, self._checkout.private_log)

        with self._store.read_updated(
            lambda txn: all(view.is_current for view in here(txn)),
            lambda txn: here(txn).catch_up(),
        ) as txn:
            if not any(Log(txn).meta.items(DROPPED)):
                yield here(txn)
                return
        from memsync.workspace.team.erased_copies import scrubbed_in_memory

        with scrubbed_in_memory(self).read() as txn:
            yield here(txn)

    @contextmanager
    def _writing(self, *, undo: bool = False) -> Iterator[Views]:
        """A transaction over the log and its views. With `undo` it is only a rehearsal.

        It has no personal view, so nothing that syncs can reach one.
        """
        with self._store.rehearse() if undo else self._store.write() as txn:
            views = Views.of(txn, self._checkout.private_log)
            views.catch_up()
            yield views
            if not undo:
                views.catch_up()

    @contextmanager
    def _changing(self, *, personal: bool = False) -> Iterator[Views]:
        """A transaction that changes entries. With `personal` there is sure to be such a view."""
        with self._writing() as here, self._with_personal(here, create=personal) as views:
            yield views
        self._changed()

    @contextmanager
    def _with_personal(
        self, here: Views, *, create: bool = False, undo: bool = False
    ) -> Iterator[Views]:
        """Adds the personal view to a write. The stores commit apart, so change only one."""
        owner = here.private.name(b"") if create else None
        with self._personal.writing(owner=owner, undo=undo) as view:
            yield Views(*here.here, self._personal.required(view) if create else view)

    def _past(self, as_of: str | None, known: bool) -> Past:
        from memsync.workspace.entries.past import Past

        return Past(self, as_of, known)

    def _changed(self) -> None:
        """Entries were changed here, or found to need no change."""

    @contextmanager
    def _saving(self, file: str | PathLike[str]) -> Iterator[BinaryIO]:
        """A file that the user asked for, written whole or not at all."""
        path = self._checkout.cwd / file
        with on_disk(path), replacing(path) as stream:
            yield stream

    def _author(self, view: View) -> Author:
        from memsync.log.author import Author

        author = Author(view.log, self._device)
        if self._checkout.token:  # or every CI job would add a chain for every sync to name
            author.adopt_chains()
        return author

    def _editor(
        self, views: Views, view: View, allow_secret: bool = False, via: str = ""
    ) -> Editor:
        from memsync.brain.editor import Editor

        author = self._author(self._personal.required(view) if view is views.personal else view)
        return Editor(view, views.team, author, via=via or self._via, allow_secret=allow_secret)

    def _lookup(self, views: Views, typed: str) -> tuple[View, Row] | str:
        """The entry whose id starts with `typed`; for one read in place, only its id."""
        from memsync.brain.revision import is_entry_id

        typed = typed.strip()
        for prefix in dict.fromkeys((typed, typed.lower())) if is_entry_id(typed) else ():
            found = [(view, row) for view in views for row in islice(view.all(prefix), 6)]
            if exact := [pair for pair in found if pair[1].id == prefix]:
                return exact[0]
            in_place = [id_ for id_ in self._repo.ids() if id_.startswith(prefix)]
            ids = [row.id for _, row in found] + in_place
            if len(ids) == 1:
                return found[0] if found else ids[0]
            if ids:
                width = len(prefix) + 8
                raise MemsyncError(
                    "ambiguous_id",
                    f"several entries have an id that starts with {typed}: "
                    + ", ".join([id_[:width] for id_ in sorted(ids)[:5]] + ["…"] * (len(ids) > 5)),
                    "give more of the id",
                )
        raise MemsyncError(
            "unknown_id",
            f"no entry has an id that starts with {typed[:64]!r}",
            self._personal.note
            or "`memsync list --all` and `memsync search` show ids; "
            "`memsync pull` fetches a teammate's new entries",
        )

    def _here(self, view: View, row: Row) -> Entry:
        """With the paths that this checkout has, if its branch is from before `layers move`."""
        if "moved" not in row.state:
            return view.entry(row)
        layer, files = place_here(row.state, self._checkout.has_folder)
        return view.entry(row)._replace(layer=layer, files=files)

    def _stored(self, views: Views, typed: str) -> tuple[View, Row]:
        found = self._lookup(views, typed)
        if isinstance(found, str):
            source = self._repo.entry(found).source
            raise MemsyncError(
                "read_only",
                f"entry {found[:8]} is read in place from {source}",
                f"git keeps it, so edit that file; or copy it here: `memsync import {source}`",
            )
        return found


def pick_revision(ids: list[bytes], typed: str, command: str) -> bytes:
    prefix = typed.strip().lower()
    found = [id_ for id_ in ids if prefix and id_.hex().startswith(prefix)]
    if len(found) != 1:
        raise MemsyncError(
            "ambiguous_id" if found else "unknown_id",
            f"{'several revisions start' if found else 'no such revision starts'} "
            f"with {typed[:64]!r}",
            f"`memsync {command}` shows the ones to choose from",
        )
    return found[0]
