"""Lets a writer wake the store's daemon, if there is one, after a commit.

It uses a named pipe in the store's private folder, which needs no port, has no path length limit,
and takes a few microseconds when nobody listens. A lost wake-up costs only a short delay.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

_NAME = "bell"


def notify(folder: Path) -> bool:
    """Wakes the daemon, and returns whether one is known to listen."""
    if sys.platform == "win32":
        return False
    try:
        handle = os.open(f"{folder}/{_NAME}", os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(handle, b".")
        finally:
            os.close(handle)
    except OSError as error:  # no daemon, or one with rings enough waiting
        return isinstance(error, BlockingIOError)
    return True


def listen(folder: Path) -> int | None:
    """Returns a descriptor that is readable after each wake-up, or None without named pipes."""
    if sys.platform == "win32":
        return None
    path = folder / _NAME
    try:
        path.unlink(missing_ok=True)
        os.mkfifo(path, 0o600)
        return os.open(path, os.O_RDWR | os.O_NONBLOCK)  # our own writing end keeps it open
    except OSError:
        return None


def remove(folder: Path) -> None:
    (folder / _NAME).unlink(missing_ok=True)
