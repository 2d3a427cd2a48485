"""Keeps the store in sync while the server runs, in a thread that no tool waits for."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from memsync.assistant.assistant import Assistant
from memsync.errors import MemsyncError
from memsync.log.chains import Log
from memsync.sync import git_processes, remotes
from memsync.sync.addresses import is_websocket
from memsync.team.exchange import is_behind
from memsync.team.sync import sync_changes
from memsync.workspace import open_project

# In seconds: between looks at the store; between pulls while tools are called, and while not.
_LOOK, _BUSY, _IDLE, _LONGEST = 2.0, 5.0, 30.0, 300.0
_IDLE_ON_A_RELAY = 10.0  # asking it costs far less than a git fetch
_PARTING = 1.5  # for the last writes to get out

_log = logging.getLogger("memsync.mcp")


class Keeper:
    def __init__(self, folder: Path, has_daemon: Callable[[Path], bool]) -> None:
        self._folder, self._has_daemon = folder, has_daemon
        self.failure: str | None = None  # why the latest sync failed
        self._tried, self._pause = -_LONGEST, _IDLE
        self._offered = 0  # how long the log was at that try
        self._stirred, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stir(self) -> None:
        """A tool was called: it may have written, and more questions are likely."""
        self._stirred.set()

    def stop(self) -> None:
        self._stopping = True
        self._stirred.set()
        self._thread.join(_PARTING)
        git_processes.end_all()

    def _run(self) -> None:
        is_last = is_busy = False
        while not is_last:
            is_last = self._stopping
            self._stirred.clear()
            try:
                with suppress(MemsyncError):  # not set up yet, which any tool will say
                    self._look(
                        Assistant(open_project(self._folder, may_prompt=False)), is_busy, is_last
                    )
            except Exception:
                _log.exception("unexpected failure while syncing")
                self._stirred.wait(_LONGEST)
            is_busy = self._stopping or self._stirred.wait(_LOOK)

    def _look(self, brain: Assistant, is_busy: bool, is_last: bool) -> None:
        with brain.project.store.read() as txn:
            length, urls = Log(txn).last, remotes.urls(Log(txn)).values()
        has_news = length != self._offered and any(map(partial(is_behind, brain.project), urls))
        pause = _BUSY if is_busy and not self.failure else self._pause
        if not has_news and (is_last or time.monotonic() - self._tried < pause):
            return
        try:
            if urls and not self._has_daemon(brain.project.store.folder):
                sync_changes(brain.project)
            self.failure = None
            self._pause = _IDLE_ON_A_RELAY if all(map(is_websocket, urls)) else _IDLE
        except MemsyncError as error:
            self.failure, self._pause = error.message, min(2 * self._pause, _LONGEST)
        finally:
            self._tried, self._offered = time.monotonic(), length
