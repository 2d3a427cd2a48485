"""Indexes each worktree's code as it is saved. This only saves time: readers refresh it too."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsync.brain.entry import iso
from memsync.daemon import folders
from memsync.daemon.agent_scheduler import AgentScheduler
from memsync.daemon.children import Child
from memsync.daemon.log_file import logger
from memsync.daemon.watcher import Events, Watcher
from memsync.errors import MemsyncError
from memsync.instructions.watch_token import WatchToken
from memsync.log.chains import now
from memsync.project.project import Project
from memsync.system import gitignore

CHILD_IDLE_TIMEOUT = (
    30.0  # seconds that the child waits for another save, which then need not start one
)
WATCH_RETRY = 300.0  # seconds between tries, while watching is impossible
_MAX_IGNORED = 10_000


class Indexer:
    """Plans which folders to watch, watches them, and has a child index what changes."""

    def __init__(
        self, project: Project, on_change: Callable[[], None], on_indexed: Callable[[str], None]
    ) -> None:
        self._root = str(project.root)
        self._git: dict[str, str] = {}  # each watched folder of git's, and the clone's git folder
        self._on_change, self._on_indexed = on_change, on_indexed
        self._child = Child(project.checkout.home)
        self.agents = AgentScheduler(project.checkout.home)
        self._watcher: Watcher | None = None
        self._watch_token = WatchToken(project.store.folder)
        self._is_planned = False  # whether every folder is known to be watched
        self._trees: dict[str, list[str]] = {}  # each worktree's folders to watch
        self._owners: dict[str, str | None] = {}  # each watched folder's worktree; None for git's
        self._ignored: set[str] = set()  # changes that turned out not to matter
        self._saved: dict[str, set[str]] = {}  # the paths that changed, by worktree
        self._stale: set[str] = set()  # worktrees in which anything may have changed
        self._must_plan = self._must_rewatch = self._is_busy = True
        self._wake = asyncio.Event()
        self._indexed: dict[str, str] = {}
        self._index_errors: dict[str, str] = {}
        self._watch_error: str | None = None

    @property
    def report(self) -> dict[str, Any]:
        """Returns the state that `daemon status` shows."""
        watched = [
            {
                "root": root,
                "folders": len(found) if self._watcher else 0,
                "last_indexed": self._indexed.get(root),
                "last_error": self._index_errors.get(root),
            }
            for root, found in self._trees.items()
        ]
        return {"watched": watched, "indexing": self._is_busy, "watch_error": self._watch_error}

    async def run(self) -> None:
        try:
            while True:
                self._wake.clear()
                if self._must_plan:
                    await self._plan()
                for root in sorted(self._trees, key=lambda root: root not in self._saved):
                    if root in self._saved or root in self._stale:
                        await self._index(root)
                if not self._wake.is_set():
                    await self._wait_for_change()
        finally:
            self._watch_token.withdraw()
            await self._child.end()
            await self._stop_watcher()

    async def _wait_for_change(self) -> None:
        self._set_busy(False)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wake.wait(), CHILD_IDLE_TIMEOUT)
        if not self._wake.is_set():
            await self._child.end()
            try:
                await asyncio.wait_for(
                    self._wake.wait(), WATCH_RETRY if self._watch_error else None
                )
            except TimeoutError:
                self._rewatch()
        self._set_busy(True)

    async def _plan(self) -> None:
        """Lists the folders to watch, and restarts the watcher if they have changed."""
        self._must_plan = False
        try:
            plan = await self._child.ask("plan", root=self._root)
        except MemsyncError as error:
            self._cannot_watch(error.message)
            return
        self._trees = plan["trees"]
        self._saved = {root: paths for root, paths in self._saved.items() if root in self._trees}
        self._git = {folder: git for git, found in plan["git"].items() for folder in found}
        owners: dict[str, str | None] = dict.fromkeys(self._git)
        owners.update((folder, root) for root, found in self._trees.items() for folder in found)
        if self._must_rewatch or owners != self._owners:
            self._must_rewatch, self._owners = False, owners
            await self._start_watcher()
        elif self._watcher:
            self._watch_error, self._is_planned = None, not self._must_plan
            self._renew_token()

    async def _start_watcher(self) -> None:
        await self._stop_watcher()
        self._watcher = Watcher(list(self._owners), self._on_events, self._rewatch)
        error = await self._watcher.wait_until_watching()
        self._stale = set(self._trees)  # for a moment, nobody was watching
        if error is None:
            self._watch_error = None
            self.replan()  # and a folder may have been made in that moment
            return
        await self._stop_watcher()
        if all(map(os.path.isdir, self._owners)):
            self._cannot_watch(str(error)[:200])
        else:
            self._rewatch()

    async def _stop_watcher(self) -> None:
        watcher, self._watcher = self._watcher, None
        if watcher:
            await watcher.end()

    async def _index(self, root: str) -> None:
        paths, is_stale = sorted(self._saved.pop(root, ())), root in self._stale
        self._stale.discard(root)
        try:
            ignored = await self._child.ask("ignored", root=root, paths=paths)
            is_saved = len(ignored) < len(paths)
            if is_saved and not is_stale:  # agents refresh what they read, so no warning need wait
                await self.agents.after_save(self._child, root)
            if is_saved or is_stale:
                await self._child.ask("warm", root=root)
        except MemsyncError as error:
            if os.path.isdir(root) and self._index_errors.get(root) != error.message:
                logger.warning("cannot index %s: %s", root, error.message)
                self._index_errors[root] = error.message
            return
        if len(self._ignored) < _MAX_IGNORED and not self._must_plan:
            self._ignored.update(os.path.join(root, *path.split("/")) for path in ignored)
        if is_saved or is_stale:
            self._indexed[root] = iso(now())
            self._index_errors.pop(root, None)
            if is_stale:
                await self.agents.after_save(self._child, root)
            self._on_indexed(root)

    def _on_events(self, events: Events) -> None:
        for path, came_or_went in events:
            folder, name = os.path.split(path)
            if path in self._owners:
                if came_or_went:  # a watch ends with its folder, even if another takes its place
                    self._rewatch()
            elif folder not in self._owners or path in self._ignored:
                continue
            elif (root := self._owners[folder]) is None:
                if folders.matters_in_git(_relative(self._git.get(folder, ""), path)):
                    self._mark_stale(list(self._trees))
            elif name == ".gitignore":
                self._mark_stale([root])
            elif came_or_went and os.path.isdir(path):
                if name not in gitignore.NEVER_ENTERED:
                    self.replan()
            elif folders.matters_in_worktree(relative := _relative(root, path)):
                self._saved.setdefault(root, set()).add(relative)
                self._wake.set()
        if any(came_or_went and self._owners.get(os.path.dirname(p)) for p, came_or_went in events):
            self._renew_token()

    def _renew_token(self) -> None:
        """Tells readers that files came or went, and that nothing has gone unwatched."""
        if self._is_planned:
            self._watch_token.vouch(self._trees)

    def _mark_stale(self, roots: list[str]) -> None:
        """Has these worktrees indexed in full, after a change to git's state or ignore rules."""
        self._ignored.clear()
        self._stale.update(roots)
        self.replan()

    def _rewatch(self) -> None:
        self._must_rewatch = True
        self.replan()

    def replan(self) -> None:
        """Has the folders to watch listed again."""
        self._must_plan, self._is_planned = True, False
        self._watch_token.withdraw()
        self._wake.set()

    def _cannot_watch(self, cause: str) -> None:
        if self._watch_error is None:
            logger.warning("cannot watch the code, so it is indexed when it is read: %s", cause)
        self._watch_error = cause

    def _set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy
        self._on_change()


def _relative(folder: str | Path, path: str) -> str:
    return path[len(str(folder)) :].lstrip(os.sep).replace(os.sep, "/")
