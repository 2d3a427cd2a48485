"""Lets a daemon tell readers that no file came or went, so they need not check every folder.

It keeps a file locked, which shows that it lives. The file holds a token that changes whenever
a file comes or goes, then the worktrees that are watched. It is unlocked if the watch has gaps.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_NAME = "witness"


def read_watch_token(store: Path, root: str) -> bytes:
    """Returns the daemon's current token for a worktree, or nothing if no daemon watches it."""
    if sys.platform != "win32":
        with suppress(OSError), open(f"{store}/{_NAME}", "rb", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                token, *roots = file.readall().split(b"\0")
                return token if os.fsencode(root) in roots else b""
    return b""


class WatchToken:
    """Publishes the daemon's token. After any failure there is none, and readers check the disk."""

    def __init__(self, store: Path) -> None:
        self._path = store / _NAME
        self._handle: int | None = None

    def vouch(self, roots: Iterable[str]) -> None:
        """Publishes a new token for these worktrees, which invalidates the last one."""
        self.withdraw()
        if sys.platform != "win32":
            content = b"\0".join([os.urandom(8).hex().encode(), *map(os.fsencode, roots)])
            try:
                self._handle = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
                os.write(self._handle, content)
                fcntl.flock(self._handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                self.withdraw()

    def withdraw(self) -> None:
        """Unlocks the file, so that readers stop trusting its token."""
        handle, self._handle = self._handle, None
        if handle is not None:
            os.close(handle)
