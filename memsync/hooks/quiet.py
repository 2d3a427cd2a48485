"""Lets a tool hook end early when it is sure to have nothing to say.

A hook runs after every tool call, so this imports next to nothing and opens no store. It reads a
note that the session's last full answer left in the worktree's cache, and that any write to a store
voids. The note has checksums of every layer and glob's anchor that has entries, and of the calls,
layers and anchors that have been answered in full.
"""

from __future__ import annotations

import json
import os
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsync.brain.globs import anchors_of_path
from memsync.errors import MemsyncError
from memsync.hooks.payload import Event
from memsync.project.clone import find_clone
from memsync.system.files import make_private_folder, write_file
from memsync.usage.touched import SESSIONS_FOLDER, note_touched

_KEEP_SECONDS, _MAX_ANSWERED = 86_400, 2000

Stamp = dict[str, list[Any]]  # by folder, the names and times of its store's data files


def has_nothing_new(event: Event) -> bool:
    """Says whether a tool event is sure to get no answer. If so, it notes the event's paths."""
    call = event.tool
    if call.task or call.failed:
        return False
    if not (call.paths or call.command):
        return True
    with suppress(MemsyncError, OSError, ValueError, LookupError, TypeError):
        clone = find_clone(Path(event.folders[0]))
        note = json.loads(_file(clone.cache, event).read_bytes())
        answered = {*note["answered"], _checksum("")}

        def is_settled(path: str) -> bool:
            inside = Path(os.path.realpath(path)).relative_to(clone.root)
            layers = (layer_key(each.as_posix()) for each in (inside, *inside.parents))
            anchors = map(anchor_key, anchors_of_path(inside.as_posix()))
            keys = {*map(_checksum, (*layers, *anchors))} - answered
            is_plain = path.isascii()  # any other may be spelled in more than one way
            return (
                is_plain
                and note["places"] is not None
                and not any(key in note["places"] for key in keys)
            )

        paths = () if note["is_spent"] else call.paths
        if (
            _checksum(call.command) in answered
            and all(_checksum(path) in answered or is_settled(path) for path in paths)
            and note["stamp"] == stamp(*map(Path, note["stamp"]))
        ):
            note_paths(clone.cache, event)
            return True
    return False


def layer_key(layer: str) -> str:
    """Names a layer in a way that no path, command or anchor is named."""
    return f"\0layer {layer}"


def anchor_key(anchor: str) -> str:
    return f"\0anchor {anchor}"


def note_paths(cache: Path, event: Event) -> None:
    if event.tool.paths:
        note_touched(cache, event.editor, _checksum(event.session), event.tool.paths)


def stamp(*stores: Path) -> Stamp:
    """Returns what changes with every write to these stores."""
    return {
        str(store): [[f.name, f.stat().st_mtime_ns] for f in sorted(store.glob("log-*.mdb"))]
        for store in stores
    }


def remember(
    cache: Path,
    event: Event,
    stores: Stamp,
    settled: Iterable[str],
    places: Callable[[], Iterable[str] | None],
    *,
    is_spent: bool,
) -> None:
    """Notes an answered call, and the layers and anchors that it has `settled`.

    `places` returns all of those that have entries, or None if there are too many. If the budget
    `is_spent`, no other path can get an answer either.
    """
    if not event.session:
        return
    file, call = _file(cache, event), event.tool
    note: dict[str, Any] = {}
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (old := json.loads(file.read_bytes()))["stamp"] == stores:
            note = {"answered": old["answered"][-_MAX_ANSWERED:], "places": old["places"]}
    if not note:
        found = places()
        note = {
            "answered": [],
            "places": None if found is None else " ".join(map(_checksum, found)),
        }
    answered = {*note["answered"], *map(_checksum, (*call.paths, call.command, *settled))}
    if call.failed:  # its next run may pass, which is news
        answered.discard(_checksum(call.command))
    with suppress(OSError):
        make_private_folder(file.parent)
        note |= {"stamp": stores, "answered": list(answered), "is_spent": is_spent}
        write_file(file, json.dumps(note).encode(), durable=False)


def forget(cache: Path, event: Event) -> None:
    """Drops a session's note, as it has new room or has lost what it was told; and old notes."""
    with suppress(OSError):
        _file(cache, event).unlink(missing_ok=True)
        for file in (cache / SESSIONS_FOLDER).iterdir() if event.name == "session-start" else ():
            if time.time() - file.stat().st_mtime > _KEEP_SECONDS:
                file.unlink()


def _file(cache: Path, event: Event) -> Path:
    return cache / SESSIONS_FOLDER / _checksum(f"{event.session}\0{event.agent}")


def _checksum(text: str) -> str:
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
