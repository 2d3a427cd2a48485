"""The user's own store, beside the device key: entries that apply in every repository.

Its write lock is always taken last, so two repositories cannot deadlock. If it cannot be used, it
is left out and the cause is kept in `trouble`, so the team's entries never depend on it.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import lmdb

from memsync.brain.catchup import catch_up
from memsync.brain.view import END_OF_TIME, Row, View
from memsync.errors import MemsyncError
from memsync.log.chains import LOCAL, Log
from memsync.log.codec import Malformed
from memsync.log.damage import REPAIR
from memsync.log.store import Store
from memsync.log.tables import Txn
from memsync.project.checkout import Checkout
from memsync.project.stores import needs_scrub
from memsync.system.files import disk_error

_DAMAGE_ERRORS = (lmdb.Error, Malformed, ValueError, TypeError)


class _Rollback(Exception):
    """Ends a transaction without a commit."""


class PersonalView(View):
    """A view that leaves out rows it cannot read, so that a reader still gets the other scopes."""

    def __init__(self, txn: Txn, store: Store, personal: Personal) -> None:
        super().__init__(Log(txn, LOCAL))
        self.scope, self.store, self.personal = "personal", store, personal
        self.is_garbled = False

    def stored(self, entry: str) -> Row | None:
        with self._skipping_damage():
            return super().stored(entry)
        return None

    def all(self, prefix: str = "") -> Iterator[Row]:
        with self._skipping_damage():
            yield from super().all(prefix)

    def holding(self, word: str) -> Iterator[Row]:
        return self.all()

    def layer_sizes(self) -> Counter[str]:
        return Counter(row.state["layer"] for row in self.all() if row.active)

    def changed_since(self, change: int, until: int = END_OF_TIME) -> Iterator[str]:
        with self._skipping_damage():
            yield from super().changed_since(change, until)

    def disputes(self) -> list[Row]:
        with self._skipping_damage():
            return super().disputes()
        return []

    def _listed(self, under: bytes, skip: int) -> Iterator[Row]:
        with self._skipping_damage():
            yield from super()._listed(under, skip)

    @contextmanager
    def _skipping_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE_ERRORS:
            self.is_garbled = True
            self.personal.note_garbled()


class Personal:
    """Opens the personal store on demand, and records its errors instead of raising them."""

    def __init__(self, checkout: Checkout) -> None:
        self.folder = checkout.home / "personal"
        if checkout.disk != checkout.home and not os.path.exists(self.folder):
            self.folder = checkout.disk / "personal"  # the home is on a network disk
        self.trouble: MemsyncError | None = None  # why the last transaction left it out
        self._is_bot = bool(checkout.token)
        self._open: Store | None = None

    @property
    def note(self) -> str | None:
        """A note for the user if personal entries were left out."""
        if not (error := self.trouble):
            return None
        return f"personal entries are left out, as {error.message}; {error.hint}"

    def note_trouble(self, error: MemsyncError) -> None:
        self.trouble = error

    def note_garbled(self) -> None:
        message = f"the store at {self.folder} is damaged: part of its data is garbled"
        self.note_trouble(MemsyncError("damaged_store", message, REPAIR))

    def required(self, view: View | None) -> View:
        """Returns the personal view, or raises the reason why it cannot be used."""
        if self._is_bot:
            raise MemsyncError("invalid", "a bot has no personal entries", "unset MEMSYNC_TOKEN")
        if not isinstance(view, PersonalView) or view.is_garbled:
            raise self.trouble or MemsyncError(
                "not_found", f"the store at {self.folder} was removed meanwhile", "try again"
            )
        return view

    @contextmanager
    def reading(self) -> Iterator[View | None]:
        """Yields the view, or None. If it is up to date, this takes no lock and writes nothing."""
        with ExitStack() as stack:
            view = None
            with self._recording_errors():
                if store := self._store():
                    reading = store.read_updated(
                        lambda txn: PersonalView(txn, store, self).is_current,
                        lambda txn: self._caught_up(txn, store),
                    )
                    view = PersonalView(stack.enter_context(reading), store, self)
            yield view

    @contextmanager
    def writing(self, *, owner: str | None = None, undo: bool = False) -> Iterator[View | None]:
        """Yields the view in a write transaction, or None. Given an `owner`, it makes the store."""
        failure = None
        with suppress(_Rollback), ExitStack() as stack:
            view = None
            with self._recording_errors(), ExitStack() as begun:
                if store := self._store(create=owner is not None):
                    txn = begun.enter_context(store.rehearse() if undo else store.write())
                    if owner is not None and not (log := Log(txn, LOCAL)).team:
                        log.start(os.urandom(16))
                        log.meta.save(b"owner", owner)
                    view = self._caught_up(txn, store)
                    stack.enter_context(begun.pop_all())
            try:
                yield view
            except Exception as error:  # raised below, so that this store is not blamed for it
                failure = error
            if failure or undo:
                raise _Rollback
            if view and store:
                self._caught_up(view.log.txn, store)
        if failure:
            raise failure

    def reindex(self, clear_indexes: Callable[[Store], None]) -> None:
        """Rebuilds the view from its log, and clears its search indexes."""
        with self._recording_errors():
            if store := self._store():
                with store.write() as txn:
                    catch_up(View(Log(txn, LOCAL)), afresh=True)
                clear_indexes(store)

    def needs_scrub(self) -> bool:
        """Whether erased text may still be in the store's indexes or free pages."""
        with self._recording_errors():
            return (store := self._store()) is not None and needs_scrub(store)
        return False

    def scrub(self, scrub_indexes: Callable[[Store], None]) -> None:
        """Removes erased text from the store's indexes and free pages, if any may be left."""
        with self._recording_errors():
            if (store := self._store()) and needs_scrub(store):
                from memsync.sync.replica import Replica  # noqa: PLC0415 - loads the sync protocol

                Replica(store).scrub(lambda: scrub_indexes(store))

    def _caught_up(self, txn: Txn, store: Store) -> View:
        catch_up(view := PersonalView(txn, store, self))
        return view

    def _store(self, *, create: bool = False) -> Store | None:
        if self._is_bot or not (create or os.path.exists(self.folder)):
            return None
        if self._open and self._open.is_in_place():
            return self._open
        if create:
            with suppress(OSError):  # the store explains it
                self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not Store.exists(self.folder):
            return None
        self._open = Store(self.folder, create=create)
        return self._open

    @contextmanager
    def _recording_errors(self) -> Iterator[None]:
        self.trouble = None
        try:
            yield
        except MemsyncError as error:
            self.note_trouble(error)
        except OSError as error:
            self.note_trouble(disk_error(error.errno or 0, self.folder))
        except _DAMAGE_ERRORS:
            self.note_garbled()
