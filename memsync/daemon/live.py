"""A workspace as the daemon uses it. None of this is public."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from memsync import workspace
from memsync.errors import MemsyncError
from memsync.log.chains import Log, now
from memsync.navigation.code_vectors import caught_up
from memsync.navigation.queries import git_history, refresh_index, with_code
from memsync.project import settings, text_indexes, vector_indexes
from memsync.project.checkout import Checkout
from memsync.project.stores import all_checkouts, checkouts_of
from memsync.project.views import Views
from memsync.sync import remotes
from memsync.sync.replica import Replica
from memsync.team.duties import keep_up_membership, release_carried_locks
from memsync.team.exchange import exchange, replica_of
from memsync.team.remote_list import described
from memsync.team.results import Remote
from memsync.workspace import find_checkout

_BULK = 1000


class LiveWorkspace:
    def __init__(self, checkout: Checkout) -> None:
        self.project = workspace.project_of(checkout, may_prompt=False)
        self.root, self._indexed = checkout.root, 0

    @classmethod
    def here(cls) -> LiveWorkspace:
        """Opened in the main worktree, where there is one: the others come and go."""
        checkout = workspace.open_project().checkout
        if checkout.clone.anchor != checkout.git_dir:
            main = find_checkout(checkout.clone.anchor)
            checkout = main if main.store == checkout.store else checkout
        return cls(checkout)

    @classmethod
    def at(cls, root: str) -> LiveWorkspace:
        """Opened in one worktree. If that is gone, the repository around it will not do."""
        checkout = find_checkout(root)
        if checkout.root != checkout.cwd:
            raise MemsyncError("not_found", f"{root} is not a worktree now", "check the path")
        return cls(checkout)

    @property
    def store_folder(self) -> Path:
        return self.project.store.folder

    @property
    def home_folder(self) -> Path:
        return self.project.checkout.home

    @cached_property
    def replica(self) -> Replica:
        return replica_of(self.project)

    def position(self) -> tuple[int, bytes, list[str]]:
        """The log's last record and stamp, and the remotes: all that the daemon follows."""
        with self.project.store.read() as txn:
            log = Log(txn)
            return log.last, log.stamp, list(remotes.urls(log).values())

    def records(self) -> int:
        """How many the team's log and the private one hold."""
        with self.project.store.read() as txn:
            return sum(view.log.last for view in Views.of(txn, self.project.checkout.private_log))

    def lags(self) -> list[tuple[Remote, int, int]]:
        """Each remote, how many records it lacks, and the seconds that the oldest has waited."""
        found = []
        with self.project.store.read() as txn:
            log = Log(txn)
            for name, known in remotes.load(log).items():
                behind = remotes.unpushed(log, [known])
                waited = max(0, now() - log.arrived(min(behind))) // 1000 if behind else 0
                found.append((described(name, known), len(behind), waited))
        return found

    def poll(self, url: str) -> bool:
        """Sync with one remote, and say whether anything moved."""
        done = exchange(self.project, [url], send=True, receive=True)
        return bool(done.sent or done.received or done.membership)

    def tend(self, informed: bool) -> None:
        """Bring the views and indexes up to date and, if `informed`, do a member's duties."""
        self._index_backlog()
        if informed:
            release_carried_locks(self.project)
            keep_up_membership(self.project)
        self.project.callbacks.scrub(self.project)
        with self.project.reading() as views:
            text_indexes.brain_indexes(self.project.store, views)

    def worktrees(self) -> list[Checkout]:
        """Those that share this store, in every clone."""
        return checkouts_of(self.project.checkout)

    def clones(self) -> list[Path]:
        """One worktree of each clone that is on this store now, ours if it still is."""
        here = self.project.checkout
        if here.is_in_place:
            return [here.root] if here.root.is_dir() else []
        roots: dict[Path, Path] = {}
        for each in sorted(all_checkouts(here), key=lambda each: each.root != here.root):
            if each.store == here.store:
                roots.setdefault(each.clone.anchor, each.root)
        return list(roots.values())

    def has_left(self) -> bool:
        """Whether this clone is now bound to another store, as after a `join`."""
        here = self.project.checkout
        binding = here.bindings.of(here.clone) if here.root.is_dir() else None
        return bool(binding and here.on(binding).store != here.store)

    def clones_stamp(self) -> object:
        """Changes when a clone is bound, or this one is deleted."""
        bindings = self.project.checkout.bindings.folder
        bound_at = bindings.stat().st_mtime_ns if bindings.exists() else 0
        return bound_at, self.project.checkout.clone.folder.is_dir()

    def warm(self) -> None:
        """Do now what the next question about the code would have to."""
        refresh_index(self.project)
        git_history(self.project)

    def is_mirrored(self) -> bool:
        return bool(settings.load(self.project.checkout)["mirror.enabled"])

    def model_state(self) -> str:
        """`ready`, `missing` or `off`."""
        try:
            if vector_indexes.model_for(self.project.checkout):
                return "ready"
            return (
                "off"
                if vector_indexes.absence(self.project.checkout).code == "model_off"
                else "missing"
            )
        except MemsyncError:  # settings that cannot be read may be the ones that switch it off
            return "off"

    def fetch_model(self) -> None:
        vector_indexes.fetch_model(self.project.checkout)

    def unembedded(self) -> list[Callable[[], int]]:
        """A job for each vector index that lacks something. Finding them loads no model."""

        if (model := vector_indexes.model_for(self.project.checkout)) is None:
            return []
        with self.project.reading() as views:
            indexes = vector_indexes.indexes_of(self.project, views, model)
        indexes.append(with_code(self.project, lambda view: caught_up(self.project, view, model)))
        return [partial(index.embed, model) for index in indexes if index.missing()]

    def _index_backlog(self) -> None:
        """Leave bulk work to a child, since a process keeps the memory that it once needed."""
        last = self.records()
        if last - self._indexed > _BULK:
            search = [sys.executable, "-P", "-m", "memsync", "-C", str(self.root), "search", ""]
            with suppress(OSError):  # if it fails, so will our own try, and that says why
                subprocess.run(search, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        self._indexed = last
