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
from typing import Any, TypedDict

from memsync.brain.globs import anchors_of_path
from memsync.errors import MemsyncError
from memsync.hooks.payload import Event
from memsync.project.clone import find_clone
from memsync.system.files import make_private_folder, write_file
from memsync.usage.touched import SESSIONS_FOLDER, note_touched

_KEEP_SECONDS, _MAX_ANSWERED = 86_400, 2000

Stamp = dict[str, list[Any]]  # by folder, the names and times of its store's data files


class Survey(TypedDict):
    """What a note says of all entries and instruction files."""

    version: str  # of the instruction files
    sources: list[str]  # their paths
    places: str | None  # checksums of the keys of layers and anchors; None if there are too many
    forbids: list[str]  # the kinds of pattern that any entry has


def has_nothing_new(event: Event) -> bool:
    """Says whether a tool event is sure to get no answer. If so, it notes the event's paths."""
    call = event.tool
    if call.task or call.failed:
        return False
    if not (call.paths or call.command):
        return True
    with suppress(MemsyncError, OSError, ValueError, LookupError, TypeError):
        clone = find_clone(Path(event.folders[0]))
        note = json.loads((file := _file(clone.cache, event)).read_bytes())
        survey, answered, written = note["survey"], set(note["answered"]), file.stat().st_mtime_ns

        def is_settled(path: str) -> bool:
            inside = Path(os.path.realpath(path)).relative_to(clone.root)
            layers = [each.as_posix() for each in (inside, *inside.parents)]
            sources = (
                s
                for s in survey["sources"]
                if s.startswith(".") or (os.path.dirname(s) or ".") in layers
            )
            if any(_changed_at(clone.root / each) >= written for each in (*layers[1:], *sources)):
                return False  # an instruction file may have come or changed
            keys = (*map(layer_key, layers), *map(anchor_key, anchors_of_path(layers[0])))
            is_plain = path.isascii() and survey["places"] is not None  # one spelling, and known
            return checksum(path) in answered or (
                is_plain
                and not any(key in survey["places"] for key in {*map(checksum, keys)} - answered)
            )

        is_answered = not event.accepts_context or (
            (not call.command or checksum(command_key(event)) in answered)
            and (note["is_spent"] or all(map(is_settled, call.paths)))
        )
        if (
            is_answered
            and not _may_be_denied(event, survey)
            and note["stamp"] == stamp(*map(Path, note["stamp"]))
        ):
            note_paths(clone.cache, event)
            return True
    return False


def _may_be_denied(event: Event, survey: Survey) -> bool:
    command = event.tool.command
    kinds = ["forbid_command"] * bool(command) + ["forbid"] * (not command or "\n" in command)
    return event.name == "before-tool" and any(kind in survey["forbids"] for kind in kinds)


def _changed_at(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return 0


def command_key(event: Event) -> str:
    return f"{event.folders[0]}\0{event.tool.command}"


def layer_key(layer: str) -> str:
    """Names a layer in a way that no path, command or anchor is named."""
    return f"\0layer {layer}"


def anchor_key(anchor: str) -> str:
    return f"\0anchor {anchor}"


def note_paths(cache: Path, event: Event) -> None:
    if event.tool.paths:
        note_touched(cache, event.editor, checksum(event.session), event.tool.paths)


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
    done: Iterable[str],
    survey: Callable[[Survey | None], Survey],
    *,
    is_spent: bool = False,
) -> None:
    """Notes the paths and the keys of commands, layers and anchors that are `done`.

    `survey` is given the earlier one, if the stores are as they were then. If the budget
    `is_spent`, no other path can get an answer either.
    """
    if not event.session:
        return
    file, known, answered = _file(cache, event), None, set[str]()
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (old := json.loads(file.read_bytes()))["stamp"] == stores:
            known, answered = old["survey"], set(old["answered"][-_MAX_ANSWERED:])
    if (latest := survey(known)) is not known:
        answered.clear()
    answered.discard(checksum(command_key(event)))
    answered.update(map(checksum, done))
    with suppress(OSError):
        make_private_folder(file.parent)
        note = {"stamp": stores, "survey": latest, "answered": list(answered), "is_spent": is_spent}
        write_file(file, json.dumps(note).encode(), durable=False)


def forget(cache: Path, event: Event) -> None:
    """Drops a session's note, as it has new room or has lost what it was told; and old notes."""
    with suppress(OSError):
        _file(cache, event).unlink(missing_ok=True)
        for file in (cache / SESSIONS_FOLDER).iterdir() if event.name == "session-start" else ():
            if time.time() - file.stat().st_mtime > _KEEP_SECONDS:
                file.unlink()


def _file(cache: Path, event: Event) -> Path:
    return cache / SESSIONS_FOLDER / checksum(event.session_name)


def checksum(text: str) -> str:
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
