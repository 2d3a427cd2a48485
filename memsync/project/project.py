"""What every part of a workspace shares: the store, its views, and finding an entry in them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from memsync.brain.entry import Entry
from memsync.brain.moves import place_here
from memsync.brain.revision import is_entry_id
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.log import credentials
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.crypto import KeyPair
from memsync.log.memory import MemoryStore
from memsync.log.record import DROPPED
from memsync.log.tables import Txn
from memsync.project.checkout import Checkout
from memsync.project.home import Home
from memsync.project.personal import Personal
from memsync.project.repo_entries import RepoEntries
from memsync.project.stores import open_store
from memsync.project.views import Views
from memsync.system.files import on_disk, replacing

if TYPE_CHECKING:
    from memsync.brain.writer import Editor
    from memsync.code.index import CodeIndex

Progress = Callable[[str, int], None]  # what is being done, and how many so far


def silent(doing: str, count: int) -> None:
    """Progress that nobody is watching."""


class Callbacks(NamedTuple):
    """What a project needs of the features above it. `memsync.workspace` supplies them."""

    after_change: Callable[[Project], None]  # entries were changed, or found to need no change
    scrub: Callable[[Project], None]  # clears the copies of whatever was erased
    scrubbed_copy: Callable[[Project], MemoryStore]  # the store as it will be after that
    refresh_exports: Callable[[Project], None]  # rewrites exports that quote an erased entry


class Project:
    """One checkout with its stores open. Every feature is a set of functions that take one."""

    def __init__(
        self,
        checkout: Checkout,
        callbacks: Callbacks,
        *,
        via: str = "cli",
        progress: Progress = silent,
        may_prompt: bool = True,
    ) -> None:
        """`via` is credited with what it writes. With `may_prompt`, git may ask for a password."""
        self.checkout, self.callbacks, self.via, self.progress = checkout, callbacks, via, progress
        self.may_prompt = may_prompt
        self.store = open_store(checkout)

    def sibling(self, checkout: Checkout) -> Project:
        """A new project for `checkout`, opened in the same way as this one."""
        return Project(
            checkout,
            self.callbacks,
            via=self.via,
            progress=self.progress,
            may_prompt=self.may_prompt,
        )

    @property
    def root(self) -> Path:
        return self.checkout.root

    @cached_property
    def home(self) -> Home:

        return Home(self.checkout.home)

    @cached_property
    def personal(self) -> Personal:
        return Personal(self.checkout)

    @cached_property
    def device(self) -> KeyPair:
        if not self.checkout.token:
            return self.home.device()

        return KeyPair(credentials.decode(self.checkout.token, "token").seed)

    @cached_property
    def repo(self) -> RepoEntries:

        return RepoEntries(self.checkout)

    @cached_property
    def code_index(self) -> CodeIndex:
        from memsync.code.index import CodeIndex  # noqa: PLC0415 - loads json

        return CodeIndex(self.root, self.checkout.cache, self.checkout.main_cache)

    @contextmanager
    def reading(self) -> Iterator[Views]:
        """The views, caught up. If they are already, this takes no lock and writes nothing."""
        with self.personal.reading() as personal, self.reading_here() as views:
            yield Views(*views.here, personal)

    @contextmanager
    def reading_here(self) -> Iterator[Views]:
        def here(txn: Txn) -> Views:
            return Views.of(txn, self.checkout.private_log)

        with self.store.read_updated(
            lambda txn: all(view.is_current for view in here(txn)),
            lambda txn: here(txn).catch_up(),
        ) as txn:
            if not any(Log(txn).meta.items(DROPPED)):
                yield here(txn)
                return
        with self.callbacks.scrubbed_copy(self).read() as txn:
            yield here(txn)

    @contextmanager
    def writing(self, *, undo: bool = False) -> Iterator[Views]:
        """A transaction over the log and its views. With `undo` it is only a rehearsal.

        It has no personal view, so nothing that syncs can reach one.
        """
        with self.store.rehearse() if undo else self.store.write() as txn:
            views = Views.of(txn, self.checkout.private_log)
            views.catch_up()
            yield views
            if not undo:
                views.catch_up()

    @contextmanager
    def changing(self, *, personal: bool = False) -> Iterator[Views]:
        """A transaction that changes entries. With `personal` there is sure to be such a view."""
        with self.writing() as here, self.with_personal(here, create=personal) as views:
            yield views
        self.callbacks.after_change(self)

    @contextmanager
    def with_personal(
        self, here: Views, *, create: bool = False, undo: bool = False
    ) -> Iterator[Views]:
        """Adds the personal view to a write. The stores commit apart, so change only one."""
        owner = here.private.name(b"") if create else None
        with self.personal.writing(owner=owner, undo=undo) as view:
            yield Views(*here.here, self.personal.required(view) if create else view)

    @contextmanager
    def saving(self, file: str | PathLike[str]) -> Iterator[BinaryIO]:
        """A file that the user asked for, written whole or not at all."""
        path = self.checkout.cwd / file
        with on_disk(path), replacing(path) as stream:
            yield stream

    def author(self, view: View) -> Author:

        author = Author(view.log, self.device)
        if self.checkout.token:  # or every CI job would add a chain for every sync to name
            author.adopt_chains()
        return author

    def editor(self, views: Views, view: View, allow_secret: bool = False, via: str = "") -> Editor:
        from memsync.brain.writer import Editor  # noqa: PLC0415 - slow to import

        author = self.author(self.personal.required(view) if view is views.personal else view)
        return Editor(view, views.team, author, via=via or self.via, allow_secret=allow_secret)

    def lookup(self, views: Views, typed: str) -> tuple[View, Row] | str:
        """The entry whose id starts with `typed`; for one read in place, only its id."""
        if found := find_by_id(views, self.repo, typed):
            return found
        raise MemsyncError(
            "unknown_id",
            f"no entry has an id that starts with {typed.strip()[:64]!r}",
            self.personal.note
            or "`memsync list --all` and `memsync search` show ids; "
            "`memsync pull` fetches a teammate's new entries",
        )

    def here(self, view: View, row: Row) -> Entry:
        """With the paths that this checkout has, if its branch is from before `layers move`."""
        if "moved" not in row.state:
            return view.entry(row)
        layer, files = place_here(row.state, self.checkout.has_folder)
        return view.entry(row)._replace(layer=layer, files=files)

    def stored(self, views: Views, typed: str) -> tuple[View, Row]:
        found = self.lookup(views, typed)
        if isinstance(found, str):
            source = self.repo.entry(found).source
            raise MemsyncError(
                "read_only",
                f"entry {found[:8]} is read in place from {source}",
                f"git keeps it, so edit that file; or copy it here: `memsync import {source}`",
            )
        return found


def find_by_id(views: Views, repo: RepoEntries, typed: str) -> tuple[View, Row] | str | None:
    """Finds the entry whose id starts with `typed`. For one read in place, it gives only the id."""

    typed = typed.strip()
    for prefix in dict.fromkeys((typed, typed.lower())) if is_entry_id(typed) else ():
        found = [(view, row) for view in views for row in islice(view.all(prefix), 6)]
        if exact := [pair for pair in found if pair[1].id == prefix]:
            return exact[0]
        in_place = [id_ for id_ in repo.ids() if id_.startswith(prefix)]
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
    return None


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
