"""Lists the paths that each session's tools have touched, for suggesting an entry's files.

Even a hook that ends early notes them, so they go to a plain file in the worktree's cache.
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from memsync.system.files import make_private_folder

SESSIONS_FOLDER = "sessions"
_MAX_READ_BYTES, _IDLE_SECONDS = 32_000, 3600


def note_touched(cache: Path, editor: str, session: str, paths: Sequence[str]) -> None:
    """Adds absolute paths to a session's list. `session` must be fit for a file's name."""
    with suppress(OSError):
        make_private_folder(cache / SESSIONS_FOLDER)
        with open(cache / SESSIONS_FOLDER / f"{session}.{editor}", "ab") as file:
            file.write(b"".join(os.fsencode(path) + b"\0" for path in paths))


def latest_touched(cache: Path, editor: str) -> list[str]:
    """Returns the paths of the editor's latest session, latest first, unless it has gone idle."""
    with suppress(OSError, ValueError):
        time_, file = max(
            (f.stat().st_mtime, f) for f in cache.glob(f"{SESSIONS_FOLDER}/*.{editor}")
        )
        if time.time() - time_ < _IDLE_SECONDS:
            paths = file.read_bytes()[-_MAX_READ_BYTES:].split(b"\0")[-2::-1]
            return [os.fsdecode(path) for path in dict.fromkeys(paths)]
    return []
