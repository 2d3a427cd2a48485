"""Works out the lines that a tool call is about to add to each file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsync.errors import MemsyncError
from memsync.hooks.shell_commands import absolute, here_documents
from memsync.hooks.tool_calls import ToolCall, first_text
from memsync.recall.forbidding import not_in
from memsync.system.files import read_text

_MAX_FILE_BYTES = 2 << 20
_OLD_KEYS = ("old_string", "old_str", "oldString")
_NEW_KEYS = ("new_string", "new_str", "newString", "new_source")
_WHOLE_KEYS = ("content", "contents", "file_text", "code")
_PATCH_HEADER = r"(?:\*\*\* (?:(?:Add|Update) File|Move to): |\+\+\+ (?:b/)?)([^\t]+)"


def added_lines(call: ToolCall, folder: str) -> Iterator[tuple[str, list[str]]]:
    """Yields the absolute path of each file that the call writes, with its new lines."""
    patch = call.command or first_text(call.input, "command", "input", "patch", "patchText")
    if documents := list(here_documents(call.command, folder)):
        yield from ((path, _new_lines(_text_of(path), text)) for path, text in documents)
    elif call.command or "*** " in patch or "\n+++ " in patch:
        yield from _of_patch(patch, folder)
    elif edits := call.input.get("edits") or call.input.get("replacements") or [call.input]:
        for edit in edits if isinstance(edits, list) else ():
            named = isinstance(edit, dict) and first_text(edit, "filePath")
            for path in [absolute(named, folder)] if named else call.paths[:1]:
                yield path, _of_edit(edit, path) if isinstance(edit, dict) else []


def _of_edit(edit: dict[str, Any], path: str) -> list[str]:
    old, new = first_text(edit, *_OLD_KEYS), first_text(edit, *_NEW_KEYS)
    if not (old or new):
        whole = first_text(edit, *_WHOLE_KEYS)
        return _new_lines(_text_of(path), whole) if whole else []
    if old and old in (before := _text_of(path)):  # a pattern may need the rest of the line
        return _new_lines(before, before.replace(old, new))
    return _new_lines(old, new)


def _of_patch(patch: str, folder: str) -> Iterator[tuple[str, list[str]]]:
    sides: dict[str, dict[str, list[str]]] = {}
    side: dict[str, list[str]] = {}
    for line in patch.splitlines():
        if header := re.match(_PATCH_HEADER, line):
            side = sides[absolute(header[1].strip(), folder)] = {"+": [], "-": []}
        elif line[:1] in side:
            side[line[0]].append(line[1:])
    for path, side in sides.items():
        yield path, _new_lines("\n".join(side["-"]), "\n".join(side["+"]))


def _new_lines(before: str, after: str) -> list[str]:
    return [line for _, line in not_in(before.splitlines(), enumerate(after.splitlines()))]


def _text_of(path: str) -> str:
    with suppress(MemsyncError, ValueError):
        return read_text(Path(path), _MAX_FILE_BYTES)
    return ""
