"""Reads what was said and done in an assistant's session.

No vendor promises its format, so a record is known by its shape, and anything else is skipped.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from memsync.brain.secrets import masked
from memsync.errors import MemsyncError
from memsync.system.files import read_text, unreadable

LONGEST_LINE, LARGEST_WHOLE = 8 << 20, 32 << 20
_LONGEST_TURN = 100_000
_ROLES = {
    **dict.fromkeys(("user", "human", "you", "me"), "user"),
    **dict.fromkeys(("assistant", "gemini", "model", "ai", "claude", "codex"), "assistant"),
    **dict.fromkeys(("cursor", "copilot"), "assistant"),
}
_HIDDEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
# What we or the editor put into the conversation, which neither side said.
_INJECTED = re.compile(
    r"<(memsync-context|system[-_]reminder|environment_context|user_instructions|instructions"
    r"|(?:local-)?command-[a-z]{1,12}|bash-[a-z]{1,12}|ide_[a-z_]{1,24}|task-notification"
    r"|user-prompt-submit-hook|hook_context|session_context|turn_aborted|user_shell_command"
    r"|attached_files|timestamp|skill)(?:\s[^<>]{0,200})?>",
    re.IGNORECASE | re.ASCII,
)
_NOTICES = ("[Request interrupted", "# AGENTS.md instructions", "This session is being continued")
_EDITS = {"edit", "multiedit", "write", "notebookedit", "strreplace", "replace", "writefile"}
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}m")
_SPEAKER = re.compile(
    r"^(?:#{1,6} |\*\*|_\*\*)([a-z]{2,9}):?(?:\*\*_?)?:? {0,9}$"
    r"|^(?:\*\*)?([a-z]{2,9})(?:\*\*)?:(?:\*\*)? ",
    re.IGNORECASE | re.MULTILINE,
)


class Turn(NamedTuple):
    role: str  # "user" or "assistant"
    text: str = ""  # with nothing injected and no credential in it
    edited: tuple[str, ...] = ()
    tasks: tuple[str, ...] | None = None  # those still open, if it set the to-do list


class Transcript:
    """The turns from `offset` on. Afterwards `offset` is where to go on from.

    That counts bytes in JSON Lines, and turns in a file that its editor writes anew each time.
    """

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path, self.offset = path, offset

    def __iter__(self) -> Iterator[Turn]:
        try:
            if self.path.exists() and not self.path.is_file():  # a pipe would wait for ever
                raise MemsyncError("unreadable_file", f"{self.path} is not a file", "give a file")
            with self.path.open("rb") as stream:
                if _is_lines(self.path, stream.read(4096)):
                    yield from self._streamed(stream)
                    return
        except OSError as error:
            raise unreadable(str(self.path), error) from None
        turns = list(_whole(read_text(self.path, LARGEST_WHOLE)))
        # The last turn may have grown since.
        start, self.offset = max(self.offset - 1, 0) * (self.offset <= len(turns)), len(turns)
        yield from turns[start:]

    def _streamed(self, stream: BinaryIO) -> Iterator[Turn]:
        if self.offset > stream.seek(0, 2):  # it was replaced
            self.offset = 0
        stream.seek(self.offset)
        while line := stream.readline(LONGEST_LINE):
            record = _parsed(line.decode("utf-8-sig", "replace"))
            if record is None and not line.endswith(b"\n") and len(line) < LONGEST_LINE:
                return  # half written: it is read again next time
            self.offset += len(line)
            yield from _turns(record)


def spoken(text: str) -> str:
    """`text` without injected blocks, credentials, or what cannot be stored."""
    text = _without_injected(text).replace("\0", "").replace("\r\n", "\n")
    text = text.replace("<user_query>", "").replace("</user_query>", "").strip()
    if len(text) > _LONGEST_TURN:  # cut between lines, as half a credential would not be known
        text = text[:_LONGEST_TURN].rpartition("\n")[0]
    return "" if text.startswith(_NOTICES) else masked(text.encode(errors="replace").decode())


def _without_injected(text: str) -> str:
    kept, at = [], 0
    while found := _INJECTED.search(text, at):
        kept.append(text[at : found.start()])
        end = text.find(closing := f"</{found[1]}>", found.end())
        at = len(text) if end < 0 else end + len(closing)
    return "\n".join([*kept, text[at:]])


def _is_lines(path: Path, start: bytes) -> bool:
    if not json.detect_encoding(start).startswith("utf-8"):
        return False
    start, suffix = start.removeprefix(b"\xef\xbb\xbf").lstrip(), path.suffix.lower()
    if suffix == ".jsonl":
        return not start.startswith(b"[")
    return start.startswith(b'{"') and suffix != ".json"


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _whole(text: str) -> Iterator[Turn]:
    if (document := _parsed(text)) is not None:
        records = _listed(_mapping(document).get("messages", document)) or [document]
    elif text.lstrip().startswith("{"):
        records = list(map(_parsed, text.split("\n")))
    else:
        plain = _COLOUR.sub("", text).replace("\xa0", " ")  # as copied from a terminal or a page
        yield from _prose(_with_speakers(_without_injected(plain)))
        return
    for record in records:
        yield from _turns(record)


def _with_speakers(text: str) -> str:
    """aider marks each line of a prompt with `####`, and its own output with `>`."""
    if not text.lstrip().startswith("# aider chat started at"):
        return text
    lines, last = [], ""
    for line in text.rpartition("# aider chat started at")[2].split("\n")[1:]:
        role = "User" if line.startswith("#### ") else "Assistant"
        if line.strip() and not line.startswith(">"):
            lines += [f"## {role}"] * (role != last) + [line.removeprefix("#### ")]
            last = role
    return "\n".join(lines)


def _prose(text: str) -> Iterator[Turn]:
    """Text that names no speaker is taken as an account of the session, not as instructions."""
    role, at = "assistant", 0
    for found in _SPEAKER.finditer(text):
        if speaker := _ROLES.get((found[1] or found[2]).lower()):
            if said := spoken(text[at : found.start()]):
                yield Turn(role, said)
            role, at = speaker, found.end()
    if said := spoken(text[at:]):
        yield Turn(role, said)


def _turns(value: Any) -> Iterator[Turn]:
    record = _mapping(value)
    if any(record.get(flag) for flag in _HIDDEN):
        return
    if record.get("type") == "response_item":  # Codex
        record = _mapping(record.get("payload"))
        if record.get("type") in ("function_call", "custom_tool_call"):
            yield from _call(record.get("name"), record.get("arguments") or record.get("input"))
            return
    message = _mapping(record.get("message")) or record
    role = _ROLES.get(_string(record.get("role") or message.get("role") or record.get("type")))
    if role is None:
        return
    content = message.get("content")
    blocks = [
        {"text": b} if isinstance(b, str) else _mapping(b) for b in _listed(content) or [content]
    ]
    texts = [
        spoken(_string(block.get("text")))
        for block in blocks
        if block.get("type") in (None, "text", "input_text", "output_text")
        and not block.get("thought")
    ]
    if said := "\n\n".join(filter(None, texts)):
        yield Turn(role, said)
    for block in blocks:
        if block.get("type") == "tool_use":
            yield from _call(block.get("name"), block.get("input"))
    for call in map(_mapping, _listed(record.get("toolCalls"))):  # Gemini
        yield from _call(call.get("name"), call.get("args"))


def _call(name: Any, given: Any) -> Iterator[Turn]:
    tool = _string(name).lower().replace("_", "")
    values = _mapping(_parsed(given) if isinstance(given, str) else given)
    paths = []
    if tool in _EDITS:
        paths = [_string(values.get(key)) for key in ("file_path", "path", "notebook_path")]
    elif tool in ("applypatch", "shell"):
        texts = [given, values.get("input"), values.get("patch"), *_listed(values.get("command"))]
        paths = [path for text in texts for path in _PATCHED.findall(_string(text))]
    elif tool in ("todowrite", "writetodos", "updateplan"):
        items = map(_mapping, _listed(values.get("todos") or values.get("plan")))
        tasks = (
            spoken(_string(item.get("content") or item.get("step") or item.get("description")))
            for item in items
            if item.get("status") not in ("completed", "cancelled")
        )
        yield Turn("assistant", tasks=tuple(filter(None, tasks)))
    if edited := tuple(filter(None, map(spoken, paths))):
        yield Turn("assistant", edited=edited)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _string(value: Any) -> str:
    return value if isinstance(value, str) else ""
