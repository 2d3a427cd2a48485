"""Parses an assistant's transcript into turns: what was said, edited and left to do.

No vendor promises its format, so a record is recognised by its shape, and anything else is skipped.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from memsync.brain.fences import marked
from memsync.errors import MemsyncError
from memsync.handoffs.context_tags import clean_message, without_injected
from memsync.system.files import read_text, unreadable

MAX_LINE_BYTES = 8 << 20  # of a record in JSON Lines
MAX_FILE_BYTES = 32 << 20  # of a transcript in any other format, which is read whole
_ROLES = {
    **dict.fromkeys(("user", "human", "you", "me"), "user"),
    **dict.fromkeys(("assistant", "gemini", "model", "ai", "claude", "codex"), "assistant"),
    **dict.fromkeys(("cursor", "copilot"), "assistant"),
}
_HIDDEN_FLAGS = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_EDIT_TOOLS = {
    *("edit", "multiedit", "write", "notebookedit", "strreplace", "replace", "writefile", "create"),
    *("createfile", "replacestringinfile", "multireplacestringinfile", "inserteditintofile"),
    "editnotebookfile",
}
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_TASK_KEYS = ("content", "step", "title", "description")
_CLOSED_STATUSES = ("completed", "cancelled", "deleted")
_TASK_CREATED = re.compile(r"Task #(\w{1,20}) created successfully: (.+)")
_PATCHED_PATH = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}m")
_SPEAKER = re.compile(
    r"^(?:#{1,6} |\*\*|_\*\*)([a-z]{2,9}):?(?:\*\*_?)?:? {0,9}$"
    r"|^(?:\*\*)?([a-z]{2,9})(?:\*\*)?:(?:\*\*)? ",
    re.IGNORECASE | re.MULTILINE,
)


class TaskChange(NamedTuple):
    """A change to one task of a to-do list. A new task has no id until its call has returned."""

    id: str
    subject: str  # empty if it stays as it is
    is_closed: bool = False


class Turn(NamedTuple):
    role: str  # "user" or "assistant"
    text: str = ""  # with nothing injected and no credential in it
    edited: tuple[str, ...] = ()  # paths
    tasks: tuple[str, ...] | None = None  # the open tasks, if the turn set the to-do list
    task_change: TaskChange | None = None


class Transcript:
    """Iterates over a file's turns from `offset` on, and advances `offset` as it goes.

    The offset counts bytes in JSON Lines, and turns in a file that its editor rewrites each time.
    """

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path, self.offset = path, offset

    def __iter__(self) -> Iterator[Turn]:
        try:
            if self.path.exists() and not self.path.is_file():  # a pipe would wait for ever
                raise MemsyncError("unreadable_file", f"{self.path} is not a file", "give a file")
            with self.path.open("rb") as stream:
                if _is_json_lines(self.path, stream.read(4096)):
                    yield from self._read_json_lines(stream)
                    return
        except OSError as error:
            raise unreadable(str(self.path), error) from None
        turns = list(_turns_of_document(read_text(self.path, MAX_FILE_BYTES)))
        # The last turn may have grown, so it is read again. A shorter file was replaced.
        start = max(self.offset - 1, 0) if self.offset <= len(turns) else 0
        self.offset = len(turns)
        yield from turns[start:]

    def _read_json_lines(self, stream: BinaryIO) -> Iterator[Turn]:
        if self.offset > stream.seek(0, 2):  # it was replaced
            self.offset = 0
        stream.seek(self.offset)
        while line := stream.readline(MAX_LINE_BYTES):
            record = _json_or_none(line.decode("utf-8-sig", "replace"))
            if record is None and not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES:
                return  # half written: it is read again next time
            self.offset += len(line)
            yield from _turns_of_record(record)


def lines_outside_fences(text: str) -> list[str]:
    """Returns the lines of a message that are not in a code fence."""
    if "```" not in text and "~~~" not in text:
        return text.split("\n")
    return [line for line, before, after in marked(text) if not (before or after)]


def _is_json_lines(path: Path, start: bytes) -> bool:
    if not json.detect_encoding(start).startswith("utf-8"):
        return False
    start, suffix = start.removeprefix(b"\xef\xbb\xbf").lstrip(), path.suffix.lower()
    if suffix == ".jsonl":
        return not start.startswith(b"[")
    return start.startswith(b'{"') and suffix != ".json"


def _json_or_none(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _turns_of_document(text: str) -> Iterator[Turn]:
    if (document := _json_or_none(text)) is not None:
        records = _as_list(_as_dict(document).get("messages", document)) or [document]
    elif text.lstrip().startswith("{"):
        records = list(map(_json_or_none, text.split("\n")))
    else:
        plain = _COLOUR.sub("", text).replace("\xa0", " ")  # as copied from a terminal or a page
        yield from _turns_of_plain_text(_convert_aider(without_injected(plain)))
        return
    yield from turns_of_records(records)


def turns_of_records(records: object) -> Iterator[Turn]:
    for record in _as_list(records):
        yield from _turns_of_record(record)


def _convert_aider(text: str) -> str:
    """Gives aider's history speaker headings. It marks prompts `####` and its own output `>`."""
    if not text.lstrip().startswith("# aider chat started at"):
        return text
    lines, last = [], ""
    for line in text.rpartition("# aider chat started at")[2].split("\n")[1:]:
        role = "User" if line.startswith("#### ") else "Assistant"
        if line.strip() and not line.startswith(">"):
            if role != last:
                lines.append(f"## {role}")
            lines.append(line.removeprefix("#### "))
            last = role
    return "\n".join(lines)


def _turns_of_plain_text(text: str) -> Iterator[Turn]:
    """Splits text at its speakers. Text with none counts as the assistant's, not as orders."""
    role, at = "assistant", 0
    for found in _SPEAKER.finditer(text):
        if speaker := _ROLES.get((found[1] or found[2]).lower()):
            if said := clean_message(text[at : found.start()]):
                yield Turn(role, said)
            role, at = speaker, found.end()
    if said := clean_message(text[at:]):
        yield Turn(role, said)


def _turns_of_record(value: Any) -> Iterator[Turn]:
    record = _as_dict(value)
    if any(record.get(flag) for flag in _HIDDEN_FLAGS):
        return
    kind = _as_str(record.get("type"))
    if kind in ("response_item", "event_msg"):
        yield from _turns_of_codex(kind, _as_dict(record.get("payload")))
    elif kind in ("user.message", "assistant.message"):
        yield from _turns_of_copilot(kind.removesuffix(".message"), record)
    elif kind in ("", "message", *_ROLES):  # other types may hold a copy of a message
        yield from _turns_of_message(record)


def _turns_of_codex(kind: str, payload: dict[str, Any]) -> Iterator[Turn]:
    if kind == "event_msg":  # the only trace of an edit that a script made
        item = _as_dict(payload.get("item"))
        is_edit = payload.get("type") == "item_completed" and item.get("type") == "FileChange"
        if is_edit and item.get("status") not in ("failed", "declined"):
            changes = _as_dict(item.get("changes"))
            moves = (_as_str(_as_dict(change).get("move_path")) for change in changes.values())
            yield from _turns_of_edit([*changes, *moves])
    elif payload.get("type") in ("function_call", "custom_tool_call"):
        given = payload.get("arguments") or payload.get("input")
        yield from _turns_of_tool_call(payload.get("name"), given)
    else:
        yield from _turns_of_message(payload)


def _turns_of_copilot(role: str, record: dict[str, Any]) -> Iterator[Turn]:
    """Reads a message of Copilot CLI or VS Code. Of a subagent's, only the edits count."""
    data = _as_dict(record.get("data"))
    is_subagent = record.get("agentId") or data.get("parentToolCallId")
    is_typed = data.get("source") in (None, "", "user") and not data.get("isAutopilotContinuation")
    if is_typed and not is_subagent and (said := clean_message(_as_str(data.get("content")))):
        yield Turn(role, said)
    for call in map(_as_dict, _as_list(data.get("toolRequests"))):
        turns = _turns_of_tool_call(call.get("name"), call.get("arguments"))
        yield from (turn for turn in turns if turn.edited or not is_subagent)


def _turns_of_message(record: dict[str, Any]) -> Iterator[Turn]:
    message = _as_dict(record.get("message")) or record
    role = _ROLES.get(_as_str(record.get("role") or message.get("role") or record.get("type")))
    if role is None:
        return
    content = message.get("content")
    blocks = [
        {"text": b} if isinstance(b, str) else _as_dict(b) for b in _as_list(content) or [content]
    ]
    texts = [
        clean_message(_as_str(block.get("text")))
        for block in blocks
        if block.get("type") in (None, "text", "input_text", "output_text")
        and not block.get("thought")
    ]
    if said := "\n\n".join(filter(None, texts)):
        yield Turn(role, said)
    for block in blocks:
        if block.get("type") == "tool_use":
            yield from _turns_of_tool_call(block.get("name"), block.get("input"))
        elif created := _TASK_CREATED.match(_as_str(block.get("content"))):
            yield Turn("assistant", task_change=TaskChange(created[1], clean_message(created[2])))
    for call in map(_as_dict, _as_list(record.get("toolCalls"))):  # Gemini
        yield from _turns_of_tool_call(call.get("name"), call.get("args"))


def _turns_of_tool_call(name: Any, given: Any) -> Iterator[Turn]:
    tool = _as_str(name).lower().replace("_", "")
    values = _as_dict(_json_or_none(given) if isinstance(given, str) else given)
    if tool in _EDIT_TOOLS:
        edits = (values, *map(_as_dict, _as_list(values.get("replacements"))))
        yield from _turns_of_edit(_as_str(edit.get(key)) for edit in edits for key in _PATH_KEYS)
    elif tool in ("applypatch", "shell"):
        named = map(values.get, ("input", "patch", "patchText"))
        texts = [given, *named, *_as_list(values.get("command"))]
        yield from _turns_of_edit(
            path for text in texts for path in _PATCHED_PATH.findall(_as_str(text))
        )
    elif tool in ("todowrite", "writetodos", "updateplan", "managetodolist"):
        items = values.get("todos") or values.get("plan") or values.get("todoList")
        tasks = (
            clean_message(_as_str(next(filter(None, map(item.get, _TASK_KEYS)), "")))
            for item in map(_as_dict, _as_list(items))
            if item.get("status") not in _CLOSED_STATUSES
        )
        if values.get("operation") != "read":
            yield Turn("assistant", tasks=tuple(filter(None, tasks)))
    elif tool in ("taskcreate", "taskupdate"):
        id_, subject = str(values.get("taskId", "")), clean_message(_as_str(values.get("subject")))
        is_closed = values.get("status") in _CLOSED_STATUSES
        yield Turn("assistant", task_change=TaskChange(id_, subject, is_closed))


def _turns_of_edit(paths: Iterable[str]) -> Iterator[Turn]:
    if edited := tuple(dict.fromkeys(filter(None, map(clean_message, paths)))):
        yield Turn("assistant", edited=edited)


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _as_str(value: Any) -> str:
    return value if isinstance(value, str) else ""
