"""Downloads the model and embeds what is new, in a child that ends after each round."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from memsync.daemon.children import Child
from memsync.daemon.control import model_state
from memsync.daemon.log_file import logger
from memsync.errors import MemsyncError
from memsync.project.project import Project

_DEBOUNCE = 2.0  # so that a burst of changes costs one look at what is missing
_COOLDOWN = 30.0  # after loading the model, which costs a second and 300 MB
_MIN_RETRY, _MAX_RETRY = 600.0, 6 * 3600.0


class Embedder:
    def __init__(self, project: Project, on_change: Callable[[], None]) -> None:
        self._project, self._on_change = project, on_change
        self._child = Child(project.checkout.home)
        self._pending: set[str] = set()
        self._wake = asyncio.Event()
        self.error: str | None = None

    def notify(self, root: str) -> None:
        """Schedules a round for a worktree whose code or entries have changed."""
        self._pending.add(root)
        self._wake.set()

    async def run(self) -> None:
        retry, due = _MIN_RETRY, 0.0
        while True:
            with suppress(TimeoutError):
                timeout = max(0, due - time.monotonic()) if self.error else None
                await asyncio.wait_for(self._wake.wait(), timeout)
            await asyncio.sleep(_DEBOUNCE)
            self._wake.clear()
            state = model_state(self._project.checkout)
            if state == "off":
                self._set_error(None)
                continue
            if state == "missing" and time.monotonic() < due:
                continue
            try:
                embedded = await self._round(must_download=state == "missing")
            except MemsyncError as error:
                self._set_error(error.message)
                due, retry, pause = time.monotonic() + retry, min(2 * retry, _MAX_RETRY), _COOLDOWN
            else:
                self._set_error(None)
                due, retry, pause = 0.0, _MIN_RETRY, _COOLDOWN if embedded else 0
            await asyncio.sleep(pause)

    async def _round(self, must_download: bool) -> int:
        roots, self._pending = self._pending, set()
        try:
            if must_download:
                await self._child.ask("download", root=str(self._project.root))
                logger.info("downloaded the embedding model")
            return int(await self._child.ask("embed", roots=sorted(roots)))
        except MemsyncError:
            self._pending |= roots
            raise
        finally:
            await self._child.end()

    def _set_error(self, error: str | None) -> None:
        if error != self.error:
            if error and not self.error:
                logger.warning("%s", error)
            self.error = error
            self._on_change()
