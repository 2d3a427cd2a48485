"""Does after each change what a reader or the next sync would otherwise have to do."""

from __future__ import annotations

import asyncio
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from memsync.daemon.log_file import logger
from memsync.daemon.position import record_count
from memsync.errors import MemsyncError
from memsync.project import text_indexes
from memsync.project.project import Project
from memsync.team.housekeeping import maintain_membership, release_carried_locks

_INTERVAL = 3600.0  # it also runs unprompted, since invites expire without any record arriving
_MAX_BACKLOG = 1000  # records; more are indexed in a child process


class Housekeeper:
    def __init__(self, project: Project, is_membership_current: Callable[[], bool]) -> None:
        self._project, self._is_membership_current = project, is_membership_current
        self._indexed = 0
        self._wake = asyncio.Event()

    def notify(self) -> None:
        self._wake.set()

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), _INTERVAL)
            self._wake.clear()
            try:
                await asyncio.to_thread(self._catch_up, self._is_membership_current())
            except MemsyncError as error:
                logger.warning("%s", error.message)
            except Exception:
                logger.exception("unexpected failure")
            await asyncio.sleep(0.1)

    def _catch_up(self, is_membership_current: bool) -> None:
        project = self._project
        self._index_backlog()
        if is_membership_current:  # keys are passed on only once we know who was removed
            release_carried_locks(project)
            maintain_membership(project)
        project.callbacks.scrub(project)
        with project.reading() as views:
            text_indexes.entry_indexes(project.store, views)

    def _index_backlog(self) -> None:
        """Leaves bulk indexing to a child, since a process keeps the memory that it once needed."""
        count, root = record_count(self._project), str(self._project.root)
        if count - self._indexed > _MAX_BACKLOG:
            search = [sys.executable, "-P", "-m", "memsync", "-C", root, "search", ""]
            with suppress(OSError):  # if it fails, so will our own try, and that says why
                subprocess.run(search, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        self._indexed = count
