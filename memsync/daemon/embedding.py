"""Fetches the model and embeds what is new, in a child of its own that ends after each round."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from memsync.daemon.children import Child
from memsync.daemon.live import LiveWorkspace
from memsync.errors import MemsyncError

GATHER = 2.0  # so that a burst of changes costs one look at what is missing
REST = 30.0  # after loading the model, which costs a second and 300 MB
FIRST_RETRY, LAST_RETRY = 600.0, 6 * 3600.0

_log = logging.getLogger("memsync.daemon")


class Embedding:
    def __init__(self, workspace: LiveWorkspace, changed: Callable[[], None]) -> None:
        self._workspace, self._changed = workspace, changed
        self._child = Child(workspace.home_folder)
        self._waiting: set[str] = set()
        self._stirred = asyncio.Event()
        self.error: str | None = None

    def nudge(self, root: str) -> None:
        """A worktree's code has changed, or the entries have."""
        self._waiting.add(root)
        self._stirred.set()

    async def keep(self) -> None:
        retry, due = FIRST_RETRY, 0.0
        while True:
            with suppress(TimeoutError):
                patience = max(0, due - time.monotonic()) if self.error else None
                await asyncio.wait_for(self._stirred.wait(), patience)
            await asyncio.sleep(GATHER)
            self._stirred.clear()
            state = self._workspace.model_state()
            if state == "off":
                self._note(None)
                continue
            if state == "missing" and time.monotonic() < due:
                continue
            try:
                embedded = await self._round(must_download=state == "missing")
            except MemsyncError as error:
                self._note(error.message)
                due, retry, pause = time.monotonic() + retry, min(2 * retry, LAST_RETRY), REST
            else:
                self._note(None)
                due, retry, pause = 0.0, FIRST_RETRY, REST if embedded else 0
            await asyncio.sleep(pause)

    async def _round(self, must_download: bool) -> int:
        roots, self._waiting = self._waiting, set()
        try:
            if must_download:
                await self._child.ask("download", root=str(self._workspace.root))
                _log.info("downloaded the embedding model")
            return int(await self._child.ask("embed", roots=sorted(roots)))
        except MemsyncError:
            self._waiting |= roots
            raise
        finally:
            await self._child.end()

    def _note(self, error: str | None) -> None:
        if error != self.error:
            if error and not self.error:
                _log.warning("%s", error)
            self.error = error
            self._changed()
