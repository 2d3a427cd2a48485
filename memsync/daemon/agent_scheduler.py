"""Runs the local agents: the quick ones after each save, and the slow ones when they are due."""

from __future__ import annotations

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

from memsync.daemon.children import Child
from memsync.daemon.log_file import logger
from memsync.errors import MemsyncError

_DEBOUNCE = 2.0  # so that a burst of saves costs one slow run
_INTERVAL = 3600.0


class AgentScheduler:
    """Keeps two deadlines for each worktree, so that triggers never pile up."""

    def __init__(self, home: Path) -> None:
        self._child = Child(home)  # its own, so that no save waits for the model
        self._due: dict[str, float] = {}  # by worktree, when its next slow run is owed
        self._periodic: dict[str, float] = {}  # and when its next hourly run is
        self._errors: dict[tuple[str, bool], list[str]] = {}
        self._wake = asyncio.Event()

    async def after_save(self, child: Child, root: str) -> None:
        """Runs the quick agents in `child`, which indexes `root`. They notice commits too."""
        await self._run_agents(child, root, ["save"], slow=False)
        self._periodic.setdefault(root, time.monotonic() + _INTERVAL)
        self._wake.set()

    async def run(self) -> None:
        try:
            while True:
                self._wake.clear()
                for times, triggers in ((self._periodic, ["interval"]), (self._due, [])):
                    for root in [root for root, at in times.items() if at <= time.monotonic()]:
                        del times[root]
                        if os.path.isdir(root):
                            await self._run_agents(self._child, root, triggers, slow=True)
                            self._periodic.setdefault(root, time.monotonic() + _INTERVAL)
                await self._child.end()
                soonest = min((*self._due.values(), *self._periodic.values()), default=None)
                with suppress(TimeoutError):
                    timeout = None if soonest is None else soonest - time.monotonic()
                    await asyncio.wait_for(self._wake.wait(), timeout)
        finally:
            await self._child.end()

    async def _run_agents(
        self, child: Child, root: str, triggers: list[str], *, slow: bool
    ) -> None:
        try:
            wait, errors = await child.ask("react", root=root, triggers=triggers, slow=slow)
        except MemsyncError as error:
            wait, errors = None, [error.message] if os.path.isdir(root) else []
        if wait is not None:
            at = time.monotonic() + max(wait, _DEBOUNCE)
            self._due[root] = min(at, self._due.get(root, at))
        for message in errors:
            if message not in self._errors.get((root, slow), ()):
                logger.warning("an agent failed in %s: %s", root, message)
        self._errors[root, slow] = errors
