"""Lets a tool hook end early when the same call has been answered, and no store has changed.

A hook runs after every tool call, so this imports next to nothing and opens no store. Its note is
one small file for each session, in the worktree's cache, with checksums of paths and commands.
"""

from __future__ import annotations

import json
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsync.errors import MemsyncError
from memsync.hooks.payload import Event
from memsync.project.clone import find_clone
from memsync.system.files import make_private_folder, write_file

_FOLDER, _KEEP_SECONDS, _MAX_CALLS = "sessions", 86_400, 2000

Stamp = dict[str, list[Any]]  # by folder, the names and times of its store's data files


def has_nothing_new(event: Event) -> bool:
    """Says whether a tool event is sure to get no answer."""
    call = event.tool
    if call.task or call.failed:
        return False
    if not (call.paths or call.command):
        return True
    with suppress(MemsyncError, OSError, ValueError, LookupError, TypeError):
        note = json.loads(_file(find_clone(Path(event.folders[0])).cache, event).read_bytes())
        asked = [call.command] if note["is_spent"] else [call.command, *call.paths]
        is_answered = {*map(_checksum, filter(None, asked))} <= {*note["answered"]}
        return is_answered and note["stamp"] == stamp(*map(Path, note["stamp"]))
    return False


def stamp(*stores: Path) -> Stamp:
    """Returns what changes with every write to these stores."""
    return {
        str(store): [[f.name, f.stat().st_mtime_ns] for f in sorted(store.glob("log-*.mdb"))]
        for store in stores
    }


def remember(cache: Path, event: Event, stores: Stamp, *, is_spent: bool) -> None:
    """Notes an answered call. If the budget `is_spent`, no other path can get an answer either."""
    if not event.session:
        return
    file, call, answered = _file(cache, event), event.tool, set()
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (note := json.loads(file.read_bytes()))["stamp"] == stores:
            answered = set(note["answered"][-_MAX_CALLS:])
    answered.update(map(_checksum, (*call.paths, call.command)))
    if call.failed:  # its next run may pass, which is news
        answered.discard(_checksum(call.command))
    with suppress(OSError):
        make_private_folder(file.parent)
        note = {"stamp": stores, "answered": list(answered), "is_spent": is_spent}
        write_file(file, json.dumps(note).encode(), durable=False)


def forget(cache: Path, event: Event) -> None:
    """Drops a session's note, as it has new room or has lost what it was told; and old notes."""
    with suppress(OSError):
        _file(cache, event).unlink(missing_ok=True)
        for file in (cache / _FOLDER).iterdir() if event.name == "session-start" else ():
            if time.time() - file.stat().st_mtime > _KEEP_SECONDS:
                file.unlink()


def _file(cache: Path, event: Event) -> Path:
    return cache / _FOLDER / _checksum(f"{event.session}\0{event.agent}")


def _checksum(text: str) -> str:
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
