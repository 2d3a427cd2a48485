"""How a daemon tells readers that no file has come or gone, so they need not look in every folder.

It keeps a file locked, which shows that it lives. The file holds a word that changes whenever
something comes or goes, then the worktrees that are watched. It is unlocked if the watch has gaps.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_NAME = "witness"


def testimony(store: Path, root: str) -> bytes:
    """The daemon's word for a worktree. Empty if nobody watches it."""
    if sys.platform == "win32":
        return b""
    with suppress(OSError), open(f"{store}/{_NAME}", "rb", buffering=0) as file:
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            word, *roots = file.readall().split(b"\0")
            return word if os.fsencode(root) in roots else b""
    return b""


class Witness:
    """The daemon's side. After any failure it is silent, and readers look for themselves."""

    def __init__(self, store: Path) -> None:
        self._path = store / _NAME
        self._handle: int | None = None

    def vouch(self, roots: Iterable[str]) -> None:
        """From now on, for these worktrees. Whatever was said before no longer holds."""
        self.withdraw()
        if sys.platform == "win32":
            return
        import fcntl

        said = b"\0".join([os.urandom(8).hex().encode(), *map(os.fsencode, roots)])
        try:
            self._handle = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            os.write(self._handle, said)
            fcntl.flock(self._handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.withdraw()

    def withdraw(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            os.close(handle)
