"""Keeps each worktree's code index warm. Readers refresh it themselves, so this is only a hint."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsync.brain.entry import iso
from memsync.daemon import folders
from memsync.daemon.children import Child
from memsync.daemon.live import LiveWorkspace
from memsync.daemon.reacting import Reacting
from memsync.daemon.watcher import Events, Watcher
from memsync.errors import MemsyncError
from memsync.instructions.watch_token import WatchToken
from memsync.log.chains import now
from memsync.system import gitignore

LINGER = 30.0  # how long the child waits for another save, which then need not start one
RETRY = 300.0  # when watching is impossible
_MOST_IGNORED = 10_000

_log = logging.getLogger("memsync.daemon")


class Warming:
    def __init__(
        self, workspace: LiveWorkspace, changed: Callable[[], None], warmed: Callable[[str], None]
    ) -> None:
        self._root = str(workspace.root)
        self._git: dict[str, str] = {}  # each watched folder of git's, and the clone's git folder
        self._changed, self._warmed = changed, warmed
        self._child = Child(workspace.home_folder)
        self.reacting = Reacting(workspace.home_folder)
        self._watcher: Watcher | None = None
        self._witness = WatchToken(workspace.store_folder)
        self._is_planned = False  # whether every folder is known to be watched
        self._trees: dict[str, list[str]] = {}
        self._owners: dict[str, str | None] = {}  # each watched folder's worktree; None for git's
        self._ignored: set[str] = set()  # changes that turned out not to matter
        self._saved: dict[str, set[str]] = {}  # by worktree
        self._suspect: set[str] = set()  # worktrees in which anything may have changed
        self._must_plan = self._must_arm = self._is_busy = True
        self._stirred = asyncio.Event()
        self._indexed: dict[str, str] = {}
        self._index_errors: dict[str, str] = {}
        self._watch_error: str | None = None

    @property
    def report(self) -> dict[str, Any]:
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

    async def keep(self) -> None:
        try:
            while True:
                self._stirred.clear()
                if self._must_plan:
                    await self._plan()
                for root in sorted(self._trees, key=lambda root: root not in self._saved):
                    if root in self._saved or root in self._suspect:
                        await self._warm(root)
                if not self._stirred.is_set():
                    await self._rest()
        finally:
            self._witness.withdraw()
            await self._child.end()
            await self._disarm()

    async def _rest(self) -> None:
        self._set_busy(False)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stirred.wait(), LINGER)
        if not self._stirred.is_set():
            await self._child.end()
            try:
                await asyncio.wait_for(self._stirred.wait(), RETRY if self._watch_error else None)
            except TimeoutError:
                self._start_over()
        self._set_busy(True)

    async def _plan(self) -> None:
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
        if self._must_arm or owners != self._owners:
            self._must_arm, self._owners = False, owners
            await self._arm()
        elif self._watcher:
            self._watch_error, self._is_planned = None, not self._must_plan
            self._vouch()

    async def _arm(self) -> None:
        await self._disarm()
        self._watcher = Watcher(list(self._owners), self._hear, self._start_over)
        error = await self._watcher.armed()
        self._suspect = set(self._trees)  # for a moment, nobody was watching
        if error is None:
            self._watch_error = None
            self.plan_again()  # and a folder may have been made in that moment
            return
        await self._disarm()
        if all(map(os.path.isdir, self._owners)):
            self._cannot_watch(str(error)[:200])
        else:
            self._start_over()

    async def _disarm(self) -> None:
        watcher, self._watcher = self._watcher, None
        if watcher:
            await watcher.end()

    async def _warm(self, root: str) -> None:
        paths, is_whole = sorted(self._saved.pop(root, ())), root in self._suspect
        self._suspect.discard(root)
        try:
            ignored = await self._child.ask("ignored", root=root, paths=paths)
            is_saved = len(ignored) < len(paths)
            if is_saved and not is_whole:  # agents refresh what they read, so no warning need wait
                await self.reacting.saved(self._child, root)
            if is_saved or is_whole:
                await self._child.ask("warm", root=root)
        except MemsyncError as error:
            if os.path.isdir(root) and self._index_errors.get(root) != error.message:
                _log.warning("cannot index %s: %s", root, error.message)
                self._index_errors[root] = error.message
            return
        if len(self._ignored) < _MOST_IGNORED and not self._must_plan:
            self._ignored.update(os.path.join(root, *path.split("/")) for path in ignored)
        if is_saved or is_whole:
            self._indexed[root] = iso(now())
            self._index_errors.pop(root, None)
            if is_whole:
                await self.reacting.saved(self._child, root)
            self._warmed(root)

    def _hear(self, events: Events) -> None:
        for path, came_or_went in events:
            folder, name = os.path.split(path)
            if path in self._owners:
                if came_or_went:  # a watch ends with its folder, even if another takes its place
                    self._start_over()
            elif folder not in self._owners or path in self._ignored:
                continue
            elif (root := self._owners[folder]) is None:
                if folders.matters_in_git(_within(self._git.get(folder, ""), path)):
                    self._rules_changed(list(self._trees))
            elif name == ".gitignore":
                self._rules_changed([root])
            elif came_or_went and os.path.isdir(path):
                if name not in gitignore.NEVER_ENTERED:
                    self.plan_again()
            elif folders.matters_in_worktree(relative := _within(root, path)):
                self._saved.setdefault(root, set()).add(relative)
                self._stirred.set()
        if any(came_or_went and self._owners.get(os.path.dirname(p)) for p, came_or_went in events):
            self._vouch()

    def _vouch(self) -> None:
        if self._is_planned:
            self._witness.vouch(self._trees)

    def _rules_changed(self, roots: list[str]) -> None:
        self._ignored.clear()
        self._suspect.update(roots)
        self.plan_again()

    def _start_over(self) -> None:
        self._must_arm = True
        self.plan_again()

    def plan_again(self) -> None:
        self._must_plan, self._is_planned = True, False
        self._witness.withdraw()
        self._stirred.set()

    def _cannot_watch(self, cause: str) -> None:
        if self._watch_error is None:
            _log.warning("cannot watch the code, so it is indexed when it is read: %s", cause)
        self._watch_error = cause

    def _set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy
        self._changed()


def _within(folder: str | Path, path: str) -> str:
    return path[len(str(folder)) :].lstrip(os.sep).replace(os.sep, "/")
