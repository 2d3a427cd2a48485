"""Tells from its metadata alone that a file or folder has not changed."""

from __future__ import annotations

import os
import stat
import time

Signature = tuple[int, ...] | None

_SECOND = 1_000_000_000
_FINE_TICK = _SECOND // 25
_COARSE_TICK = 2 * _SECOND + _FINE_TICK  # FAT counts in twos


def sign(path: str) -> Signature:
    """Take this before reading. It is empty for a missing path, and covers a symlink's target.

    A change within the file system's current clock tick would leave the times as they are, so
    something that recent has no signature (None) and is looked at again, as git does.
    """
    signature: tuple[int, ...] = ()
    now = time.time_ns()
    for look in (os.lstat, os.stat):
        try:
            found = look(path)
        except (OSError, ValueError):
            break
        changed, touched = found.st_mtime_ns, found.st_ctime_ns
        tick = _FINE_TICK if changed % _SECOND or touched % _SECOND else _COARSE_TICK
        if abs(now - changed) < tick or abs(now - touched) < tick:
            return None
        signature += (changed, touched, found.st_size, found.st_ino & 0xFFFF_FFFF_FFFF_FFFF)
        if not stat.S_ISLNK(found.st_mode):
            break
    return signature


def unchanged(signatures: dict[str, Signature]) -> bool:
    return all(old is not None and old == sign(path) for path, old in signatures.items())
