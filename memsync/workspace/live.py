"""A workspace as the daemon uses it. None of this is public."""

from __future__ import annotations

import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from memsync import workspace
from memsync.errors import MemsyncError
from memsync.log.chains import Log, now
from memsync.log.crypto import KeyPair
from memsync.sync import remotes
from memsync.sync.replica import Replica
from memsync.sync.transports import Site
from memsync.workspace import text_indexes
from memsync.workspace.checkout import locate
from memsync.workspace.project import Views, silent
from memsync.workspace.results import Remote
from memsync.workspace.syncing import Syncing, described

_BULK = 1000


class LiveWorkspace(Syncing):
    _indexed = 0

    @classmethod
    def here(cls) -> LiveWorkspace:
        """Opened in the main worktree, where there is one: the others come and go."""
        checkout = workspace.open()._checkout
        if checkout.store.parent.name == ".git":
            main = locate(checkout.store.parent.parent)
            checkout = main if main.store == checkout.store else checkout
        return cls(checkout, via="cli", progress=silent)

    @property
    def store_folder(self) -> Path:
        return self._store.folder

    @property
    def home_folder(self) -> Path:
        return self._checkout.home

    @property
    def device(self) -> KeyPair:
        return self._device

    @cached_property
    def replica(self) -> Replica:
        return self._replica()

    def position(self) -> tuple[bytes, int, bytes, list[str]]:
        """The team, its last record and stamp, and the remotes: all that the daemon follows."""
        with self._store.read() as txn:
            log = Log(txn)
            return log.team, log.last, log.stamp, list(remotes.urls(log).values())

    def lags(self) -> list[tuple[Remote, int, int]]:
        """Each remote, how many records it lacks, and the seconds that the oldest has waited."""
        found = []
        with self._store.read() as txn:
            log = Log(txn)
            for name, known in remotes.load(log).items():
                behind = remotes.unpushed(log, [known])
                waited = max(0, now() - log.arrived(min(behind))) // 1000 if behind else 0
                found.append((described(name, known), len(behind), waited))
        return found

    def note_sync(self, url: str, held: list[bytes]) -> None:
        self._note_sync(url, held)

    def note_refusal(self, error: MemsyncError) -> None:
        self._note_refusal(error)

    def poll(self, url: str) -> bool:
        """Sync with one remote, and say whether anything moved."""
        done = self._exchange([url], send=True, receive=True)
        return bool(done.sent or done.received or done.membership)

    def tidy(self) -> None:
        self._scrub()

    def tend(self, informed: bool) -> None:
        """Bring the views and indexes up to date and, if `informed`, do a member's duties."""
        self._index_backlog()
        if informed:
            self._release_locks()
            self._upkeep()
        self._scrub()
        with self._reading() as views:
            text_indexes.brain_indexes(self._store, views)

    def _index_backlog(self) -> None:
        """Leave bulk work to a child, since a process keeps the memory that it once needed."""
        with self._store.read() as txn:
            last = sum(view.log.last for view in Views.of(txn))
        if last - self._indexed > _BULK:
            search = [sys.executable, "-P", "-m", "memsync", "-C", str(self.root), "search", ""]
            with suppress(OSError):  # if it fails, so will our own try, and that says why
                subprocess.run(search, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        self._indexed = last

    def _site(self) -> Site:
        return super()._site()._replace(interactive=False)
