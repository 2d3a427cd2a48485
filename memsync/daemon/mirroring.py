"""Notices when the JSON mirror has work. A child does the work, so that the daemon stays small."""

from __future__ import annotations

import asyncio
import logging
import os
from contextlib import suppress
from pathlib import Path

from memsync.daemon.children import Child
from memsync.daemon.live import LiveWorkspace
from memsync.errors import MemsyncError
from memsync.project.settings import USER_FILE
from memsync.system import gitignore
from memsync.system.file_stamp import Signature, sign, stamp_matches

LOOK_EVERY = 1.0  # a few `stat` calls
_LINGER, _RETRY = 10, 30  # in looks

_log = logging.getLogger("memsync.daemon")


class Mirroring:
    def __init__(self, workspace: LiveWorkspace, root: Path) -> None:
        self._workspace, self._child = workspace, Child(workspace.home_folder)
        self._root = str(root)
        folder = root / gitignore.MIRROR
        self._entries, self._pending = str(folder / "entries.json"), str(folder / "pending.json")
        self._settings = str(workspace.home_folder / USER_FILE)
        self._settings_seen: Signature = None
        self._is_on = False
        self._position: object = None
        self._switched = asyncio.Event()
        self._error = ""

    def nudge(self, position: object) -> None:
        """Called on each of the daemon's ticks, with how far the team's log has come."""
        self._position = position
        if not stamp_matches(self._settings_seen, self._settings):
            self._settings_seen = sign(self._settings)
            with suppress(MemsyncError):  # `doctor` names the mistake
                self._is_on = self._workspace.is_mirrored()
                self._switched.set()

    async def keep(self) -> None:
        try:
            while True:
                await self._switched.wait()
                self._switched.clear()
                await self._follow()
                if os.path.lexists(self._entries):
                    await self._turn(is_stale=False)
                await self._child.end()
        finally:
            await self._child.end()

    async def _follow(self) -> None:
        published: object = None
        heard: Signature = None
        has_more, quiet = False, 0
        while self._is_on:
            position, pending = self._position, sign(self._pending)
            is_missing = not self._error and not os.path.lexists(self._entries)
            is_due = position != published or pending is None or pending != heard
            if is_due or is_missing or has_more or (self._error and quiet >= _RETRY):
                is_stale = position != published or is_missing or bool(self._error)
                has_more = await self._turn(is_stale)
                published, heard, quiet = position, pending, 0
            elif (quiet := quiet + 1) == _LINGER:
                await self._child.end()
            await asyncio.sleep(LOOK_EVERY)

    async def _turn(self, is_stale: bool) -> bool:
        root = self._root
        try:
            more = await self._child.ask("mirror", root=root, is_on=self._is_on, is_stale=is_stale)
        except MemsyncError as error:
            if error.message != self._error:
                _log.warning("cannot keep the mirror: %s (%s)", error.message, error.hint)
            self._error = error.message
            return False
        self._error = ""
        return bool(more)
