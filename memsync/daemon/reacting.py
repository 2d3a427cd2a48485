"""Has the local agents run: the quick ones after each save, and the others when they are due."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from contextlib import suppress
from pathlib import Path

from memsync.daemon.children import Child
from memsync.errors import MemsyncError

GATHER = 2.0  # so that a burst of saves costs one slow run
INTERVAL = 3600.0

_log = logging.getLogger("memsync.daemon")


class Reacting:
    """It holds two times for each worktree, however many triggers come."""

    def __init__(self, home: Path) -> None:
        self._child = Child(home)  # its own, so that no save waits for the model
        self._due: dict[str, float] = {}
        self._interval: dict[str, float] = {}
        self._errors: dict[tuple[str, bool], list[str]] = {}
        self._stirred = asyncio.Event()

    async def saved(self, child: Child, root: str) -> None:
        """`child` is the one that indexes that worktree. A commit is noticed by the run itself."""
        await self._run(child, root, ["save"], slow=False)
        self._interval.setdefault(root, time.monotonic() + INTERVAL)
        self._stirred.set()

    async def keep(self) -> None:
        try:
            while True:
                self._stirred.clear()
                for times, triggers in ((self._interval, ["interval"]), (self._due, [])):
                    for root in [root for root, at in times.items() if at <= time.monotonic()]:
                        del times[root]
                        if os.path.isdir(root):
                            await self._run(self._child, root, triggers, slow=True)
                            self._interval.setdefault(root, time.monotonic() + INTERVAL)
                await self._child.end()
                soonest = min((*self._due.values(), *self._interval.values()), default=None)
                with suppress(TimeoutError):
                    patience = None if soonest is None else soonest - time.monotonic()
                    await asyncio.wait_for(self._stirred.wait(), patience)
        finally:
            await self._child.end()

    async def _run(self, child: Child, root: str, triggers: list[str], *, slow: bool) -> None:
        try:
            wait, errors = await child.ask("react", root=root, triggers=triggers, slow=slow)
        except MemsyncError as error:
            wait, errors = None, [error.message] * os.path.isdir(root)
        if wait is not None:
            at = time.monotonic() + max(wait, GATHER)
            self._due[root] = min(at, self._due.get(root, at))
        for message in errors:
            if message not in self._errors.get((root, slow), ()):
                _log.warning("an agent failed in %s: %s", root, message)
        self._errors[root, slow] = errors
