"""What an editor sends a hook, which editor that is, and the form of its answer."""

from __future__ import annotations

import json
import os
import select
import sys
import time
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from memsync.errors import MemsyncError
from memsync.log.store import Store
from memsync.project.checkout import Checkout, locate
from memsync.words import size_name
from memsync.workspace import find_checkout

MAX_PAYLOAD = 16 << 20
_WAIT, _PAUSE = 0.5, 0.02  # seconds: for all of stdin, and before what has come is tried
_GEMINI_EVENTS = ("BeforeAgent", "AfterAgent", "PreCompress")


class Event:
    """`fault` says why there is no payload, if one was sent."""

    def __init__(
        self, name: str, editor: str | None, folder: str, payload: dict[str, Any], fault: str = ""
    ) -> None:
        self.name, self.fault, self._payload = name, fault, payload
        self.editor = self._caller(editor)
        self.session = self._text("conversation_id", "session_id", "sessionId", "trajectory_id")
        self.source = self._text("source", "trigger")
        self.prompt = self._text("prompt")
        self.transcript = self._text("transcript_path") or None
        self.last_message = self._text("last_assistant_message", "prompt_response", "text") or None
        roots = payload.get("workspace_roots")
        named = [payload.get("cwd"), *(roots[:20] if isinstance(roots, list) else ())]
        self._folders = [_path(each) for each in named if each and isinstance(each, str)]
        self._folders = self._folders or [folder]

    @property
    def takes_context(self) -> bool:
        is_cascade = "agent_action_name" in self._payload
        return not is_cascade and (self.editor, self.name) != ("cursor", "prompt")

    def checkout(self, *, migrate: bool = True) -> Checkout:
        """Of several folders, the first where memsync is set up."""

        find = find_checkout if migrate else locate
        for folder in self._folders[:-1]:
            with suppress(MemsyncError):
                if Store.exists((found := find(folder)).store):
                    return found
        return find(self._folders[-1])

    def reply(self, text: str) -> dict[str, object]:
        if self.editor == "cursor":
            return {"additional_context": text}
        at_prompt = "BeforeAgent" if self.editor == "gemini" else "UserPromptSubmit"
        fired = at_prompt if self.name == "prompt" else "SessionStart"
        return {"hookSpecificOutput": {"hookEventName": fired, "additionalContext": text}}

    def _caller(self, named: str | None) -> str:
        """Other editors run Claude Code's hooks too, so that name on the command proves nothing."""
        payload = self._payload
        transcript = self._text("transcript_path").replace("\\", "/")
        if "cursor_version" in payload:
            return "cursor"
        if self._text("hook_event_name") in _GEMINI_EVENTS:
            return "gemini"
        if named not in (None, "claude"):
            return named
        if "agent_action_name" in payload:
            return "windsurf"
        if "hookEventName" in payload or "sessionId" in payload or self._text("source") == "new":
            return "vscode"
        if "timestamp" in payload:
            return "gemini" if "/.gemini/" in transcript else "vscode"
        is_codex = "turn_id" in payload or transcript.rpartition("/")[2].startswith("rollout-")
        return "codex" if is_codex else "claude"

    def _text(self, *names: str) -> str:
        values = (self._payload.get(name) for name in names)
        return next((value for value in values if value and isinstance(value, str)), "")


def read_event(name: str, editor: str | None, folder: str) -> Event:
    data = _stdin()
    if len(data) > MAX_PAYLOAD:
        fault = f"the editor's input is over the limit of {size_name(MAX_PAYLOAD)}"
        return Event(name, editor, folder, {}, fault)
    payload = _parsed(data)
    fault = "the editor's input is not a JSON object" if payload is None and data.strip() else ""
    return Event(name, editor, folder, payload or {}, fault)


def _stdin() -> bytearray:
    """Up to its end, a whole object or the time allowed. What is past the limit is dropped."""
    data, tried, deadline = bytearray(), 0, time.monotonic() + _WAIT
    with suppress(OSError):
        while not os.isatty(0) and time.monotonic() < deadline:
            if not _is_ready():
                if tried != (tried := len(data)) and _parsed(data) is not None:
                    break
            elif not (chunk := os.read(0, 1 << 20)):
                break
            elif len(data) <= MAX_PAYLOAD:
                data += chunk
    return data


def _is_ready() -> bool:
    if sys.platform == "win32":  # where only sockets can be selected
        import _winapi  # noqa: PLC0415 - not on every system
        import msvcrt  # noqa: PLC0415 - not on every system

        with suppress(OSError):  # a file, or a pipe that has closed: reading it will not wait
            if not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))[0]:
                time.sleep(_PAUSE)
                return False
        return True

    return bool(select.select([0], [], [], _PAUSE)[0])


def _parsed(data: bytearray) -> dict[str, Any] | None:
    try:
        text = data.decode(json.detect_encoding(data), errors="replace")
        payload = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None


def _path(named: str) -> str:
    """Editors built on VS Code may give a URI, or its path."""
    if named.startswith("file://"):
        named = unquote(named.removeprefix("file://"))
    return named[1:] if sys.platform == "win32" and named[2:3] == ":" else named
