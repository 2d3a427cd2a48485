"""The lock and state files by which commands and the daemon find each other."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from memsync.errors import MemsyncError
from memsync.system.files import locked, read_json_or_empty, write_file

_TIMEOUT = 20.0  # seconds to wait for the daemon


class DaemonFiles:
    """The files in a store's folder by which its daemon is found, described and stopped."""

    def __init__(self, store: Path) -> None:
        self.lock = store / "daemon.lock"  # held for as long as it runs
        self.state = store / "daemon.json"
        self.stop = store / "daemon.stop"
        self.log = store / "daemon.log"
        self.restart = store / "daemon.restart"  # it has let go of the lock, but is coming back
        # Trying the lock takes it for an instant, which must not look like a daemon to others.
        self._probe_lock = store / "daemon-turn.lock"

    def is_running(self) -> bool:
        with suppress(FileNotFoundError):  # none has ever run, and we may not write here
            while True:
                with locked(self._probe_lock, or_read_only=True):
                    try:
                        with locked(self.lock, wait=False, or_read_only=True):
                            if not self._is_restarting():
                                break
                    except BlockingIOError:
                        return True
                time.sleep(0.02)
        return False

    def running_state(self) -> dict[str, Any]:
        """Returns the running daemon's state, or nothing. One that is starting is waited for."""
        state: dict[str, Any] = {}

        def is_known() -> bool:
            if not self.is_running():
                return True
            state.update(self.read())
            return bool(state)

        wait_until(is_known)
        return state

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes this process the store's one daemon, or raises if it has one."""
        with ExitStack() as stack:
            with locked(self._probe_lock):
                try:
                    stack.enter_context(locked(self.lock, wait=False))
                except BlockingIOError:
                    pid = self.read().get("pid")
                    raise MemsyncError(
                        "daemon_running",
                        "this store has a daemon already" + (f": process {pid}" if pid else ""),
                        "`memsync daemon stop` stops it",
                    ) from None
                for stale in (self.state, self.stop, self.restart):
                    stale.unlink(missing_ok=True)
                self._claim = os.stat(self.lock)
            yield

    def is_still_claimed(self) -> bool:
        """Turns false once the claimed store is deleted or moved, even if another replaces it."""
        with suppress(OSError):
            return os.path.samestat(self._claim, os.stat(self.lock))
        return False

    def _is_restarting(self) -> bool:
        with suppress(OSError):
            return abs(time.time() - self.restart.stat().st_mtime) < _TIMEOUT / 2
        return False

    def read(self) -> dict[str, Any]:
        return read_json_or_empty(self.state)

    def write(self, state: dict[str, Any]) -> None:
        with suppress(OSError):
            write_file(self.state, json.dumps(state).encode(), durable=False)


def wait_until(condition: Callable[[], bool]) -> bool:
    """Polls until `condition` holds, and returns False if that takes too long."""
    deadline = time.monotonic() + _TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
