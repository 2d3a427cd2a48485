"""Tells from its metadata alone that a file or folder has not changed."""

from __future__ import annotations

import os
import stat
import time
from contextlib import suppress

Signature = tuple[int, ...] | None

_SECOND = 1_000_000_000
FINE_TICK = _SECOND // 25
_COARSE_TICK = 2 * _SECOND + FINE_TICK  # FAT counts in twos


def sign(path: str) -> Signature:
    """Returns a path's times, size and inode, and those of a symlink's target.

    Take it before reading. It is empty for a missing path.

    A change within the file system's current clock tick would leave the times as they are, so
    something that recent has no signature (None) and is looked at again, as git does.
    """
    signature: tuple[int, ...] = ()
    now = time.time_ns()
    for get_status in (os.lstat, os.stat):
        try:
            found = get_status(path)
        except (OSError, ValueError):
            break
        changed, touched = found.st_mtime_ns, found.st_ctime_ns
        tick = FINE_TICK if changed % _SECOND or touched % _SECOND else _COARSE_TICK
        if abs(now - changed) < tick or abs(now - touched) < tick:
            return None
        signature += (changed, touched, found.st_size, found.st_ino & 0xFFFF_FFFF_FFFF_FFFF)
        if not stat.S_ISLNK(found.st_mode):
            break
    return signature


def stamp_matches(signature: Signature, path: str) -> bool:
    """Whether a path is unchanged since it was signed. This is quicker than signing again."""
    try:
        found = os.lstat(path)
    except (OSError, ValueError):
        return signature == ()
    if signature == (found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino):
        return not stat.S_ISLNK(found.st_mode) or signature == sign(path)
    return signature is not None and signature == sign(path)


def is_older(path: str, moment: int) -> bool:
    """Whether it is missing, or surely last changed before that time, in nanoseconds."""
    signature = sign(path)
    return signature is not None and max(signature[:2], default=0) < moment - _COARSE_TICK


def all_unchanged(signatures: dict[str, Signature]) -> bool:
    return all(map(stamp_matches, signatures.values(), signatures))


def changed_folders(root: str, signatures: dict[str, Signature]) -> list[str]:
    """Lists the folders, relative to `root`, that changed. Quicker than `stamp_matches` on each."""
    doubtful = list(signatures)
    with suppress(OSError):  # Windows opens no folder
        handle, doubtful = os.open(root, os.O_RDONLY), []
        for path, signature in signatures.items():
            try:
                found = os.lstat(path, dir_fd=handle)
            except OSError:
                doubtful.append(path)
                continue
            if signature != (found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino):
                doubtful.append(path)
        os.close(handle)
    return [p for p in doubtful if not stamp_matches(signatures[p], os.path.join(root, p))]
