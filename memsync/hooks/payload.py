"""Reads the JSON that an editor sends a hook, works out the editor, and shapes the reply."""

from __future__ import annotations

import json
import os
import select
import sys
import time
from contextlib import suppress
from typing import Any

from memsync.words import size_name

# The module in this folder whose `handle` answers each event. A hook imports only its own.
EVENTS = {
    "session-start": "session_start",
    "prompt": "prompt",
    "pre-compact": "pre_compact",
    "stop": "stop",
    "session-end": "stop",
}
MAX_PAYLOAD = 16 << 20
_READ_TIMEOUT = 0.5  # seconds, for all of stdin
_POLL_INTERVAL = 0.02  # seconds of silence, after which what has come so far is parsed
_GEMINI_EVENTS = ("BeforeAgent", "AfterAgent", "PreCompress")


class Event:
    """One call of a hook, in the same terms for every editor.

    `input_error` says why the payload that was sent could not be used.
    """

    def __init__(
        self,
        name: str,
        editor: str | None,
        folder: str,
        payload: dict[str, Any],
        input_error: str = "",
    ) -> None:
        self.name, self.input_error, self._payload = name, input_error, payload
        self.editor = self._detect_editor(editor)
        self.session = self._text("conversation_id", "session_id", "sessionId", "trajectory_id")
        self.source = self._text("source", "trigger")
        self.prompt = self._text("prompt")
        self.transcript = self._text("transcript_path") or None
        self.last_message = self._text("last_assistant_message", "prompt_response", "text") or None
        roots = payload.get("workspace_roots")
        named = [payload.get("cwd"), *(roots[:20] if isinstance(roots, list) else ())]
        self.folders = [_local_path(each) for each in named if each and isinstance(each, str)]
        self.folders = self.folders or [folder]

    @property
    def accepts_context(self) -> bool:
        """Says whether the editor passes this hook's reply on to the assistant."""
        is_windsurf = "agent_action_name" in self._payload
        return not is_windsurf and (self.editor, self.name) != ("cursor", "prompt")

    def reply(self, text: str) -> dict[str, object]:
        """Wraps the text to inject in the JSON that this editor expects."""
        if self.editor == "cursor":
            return {"additional_context": text}
        at_prompt = "BeforeAgent" if self.editor == "gemini" else "UserPromptSubmit"
        fired = at_prompt if self.name == "prompt" else "SessionStart"
        return {"hookSpecificOutput": {"hookEventName": fired, "additionalContext": text}}

    def _detect_editor(self, named: str | None) -> str:
        """Tells the editor by its payload, since others run Claude Code's hook commands too."""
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
        """Returns the first of these fields that is a string with something in it."""
        values = (self._payload.get(name) for name in names)
        return next((value for value in values if value and isinstance(value, str)), "")


def read_event(name: str, editor: str | None, folder: str) -> Event:
    data = _read_stdin()
    if len(data) > MAX_PAYLOAD:
        input_error = f"the editor's input is over the limit of {size_name(MAX_PAYLOAD)}"
        return Event(name, editor, folder, {}, input_error)
    payload = _parse(data)
    if payload is None and data.strip():
        return Event(name, editor, folder, {}, "the editor's input is not a JSON object")
    return Event(name, editor, folder, payload or {})


def _read_stdin() -> bytearray:
    """Reads until the end, a whole object or the timeout. Input past the limit is dropped."""
    data, tried, deadline = bytearray(), 0, time.monotonic() + _READ_TIMEOUT
    with suppress(OSError):
        while not os.isatty(0) and time.monotonic() < deadline:
            if not _stdin_is_ready():
                if len(data) != tried and _parse(data) is not None:
                    break
                tried = len(data)
            elif not (chunk := os.read(0, 1 << 20)):
                break
            elif len(data) <= MAX_PAYLOAD:
                data += chunk
    return data


def _stdin_is_ready() -> bool:
    if sys.platform == "win32":  # where only sockets can be selected
        import _winapi  # noqa: PLC0415 - only Windows has it
        import msvcrt  # noqa: PLC0415 - only Windows has it

        with suppress(OSError):  # a file, or a pipe that has closed: reading it will not wait
            if not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))[0]:
                time.sleep(_POLL_INTERVAL)
                return False
        return True

    return bool(select.select([0], [], [], _POLL_INTERVAL)[0])


def _parse(data: bytearray) -> dict[str, Any] | None:
    try:
        text = data.decode(json.detect_encoding(data), errors="replace")
        payload = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None


def _local_path(named: str) -> str:
    """Makes a path of a folder's name, which editors built on VS Code may give as a URI."""
    if named.startswith("file://"):
        from urllib.parse import unquote  # noqa: PLC0415 - slow to import

        named = unquote(named.removeprefix("file://"))
    return named[1:] if sys.platform == "win32" and named[2:3] == ":" else named
