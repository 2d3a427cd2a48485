"""Notices when the JSON mirror has work. A child does the work, so that the daemon stays small."""

from __future__ import annotations

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from memsync.daemon.children import Child
from memsync.daemon.log_file import logger
from memsync.errors import MemsyncError
from memsync.project import settings
from memsync.project.project import Project
from memsync.system import gitignore
from memsync.system.file_stamp import Signature, sign, stamp_matches

_POLL_INTERVAL = 1.0  # seconds; a poll is a few `stat` calls
_POLLS_BEFORE_IDLE, _POLLS_BEFORE_RETRY = 10, 30


class MirrorUpdater:
    def __init__(self, project: Project, root: Path) -> None:
        self._project, self._child = project, Child(project.checkout.home)
        self._root = str(root)
        folder = root / gitignore.MIRROR
        self._entries, self._pending = str(folder / "entries.json"), str(folder / "pending.json")
        self._settings = str(project.checkout.home / settings.USER_FILE)
        self._settings_seen: Signature = None
        self._is_on = False
        self._position: object = None
        self._switched = asyncio.Event()
        self._error = ""

    def notify(self, position: object) -> None:
        """Takes the log's position on each tick, and sees if the mirror was switched on or off."""
        self._position = position
        if not stamp_matches(self._settings_seen, self._settings):
            self._settings_seen = sign(self._settings)
            with suppress(MemsyncError):  # `doctor` names the mistake
                self._is_on = bool(settings.load(self._project.checkout)["mirror.enabled"])
                self._switched.set()

    async def run(self) -> None:
        try:
            while True:
                await self._switched.wait()
                self._switched.clear()
                await self._poll()
                if os.path.lexists(self._entries):
                    await self._update(is_stale=False)
                await self._child.end()
        finally:
            await self._child.end()

    async def _poll(self) -> None:
        published: object = None
        last_pending: Signature = None
        has_more, quiet = False, 0
        while self._is_on:
            position, pending = self._position, sign(self._pending)
            is_missing = not self._error and not os.path.lexists(self._entries)
            is_due = position != published or pending is None or pending != last_pending
            if is_due or is_missing or has_more or (self._error and quiet >= _POLLS_BEFORE_RETRY):
                is_stale = position != published or is_missing or bool(self._error)
                has_more = await self._update(is_stale)
                published, last_pending, quiet = position, pending, 0
            elif (quiet := quiet + 1) == _POLLS_BEFORE_IDLE:
                await self._child.end()
            await asyncio.sleep(_POLL_INTERVAL)

    async def _update(self, is_stale: bool) -> bool:
        """Has the child update the mirror, and returns whether there is more to do."""
        root = self._root
        try:
            more = await self._child.ask("mirror", root=root, is_on=self._is_on, is_stale=is_stale)
        except MemsyncError as error:
            if error.message != self._error:
                logger.warning("cannot keep the mirror: %s (%s)", error.message, error.hint)
            self._error = error.message
            return False
        self._error = ""
        return bool(more)
