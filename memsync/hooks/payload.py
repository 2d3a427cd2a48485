"""Reads the JSON that an editor sends a hook, works out the editor, and shapes the reply."""

from __future__ import annotations

import json
import os
import re
import select
import sys
import time
from contextlib import suppress
from functools import cached_property
from typing import Any

from memsync.hooks.shell_commands import local_path
from memsync.hooks.tool_calls import ToolCall, first_text
from memsync.words import size_name

# The module in this folder whose `handle` answers each event. A hook imports only its own.
EVENTS = {
    "session-start": "session_start",
    "prompt": "prompt",
    "before-tool": "tool_use",
    "after-tool": "tool_use",
    "subagent-start": "subagent_start",
    "pre-compact": "pre_compact",
    "stop": "stop",
    "session-end": "stop",
}
MAX_PAYLOAD = 16 << 20
MAX_BYTES = 9_800  # of a reply: Claude Code takes 10,000 characters, and Codex 10,000 bytes
NOTICE = "\0"  # starts an answer that is for the user, and not for the assistant
DENIAL = "\1"  # starts the reason why a tool call must not run
_SHOWS_NOTICES = ("claude", "codex", "gemini", "vscode")
_PROMPT_END = 16_000  # characters that are kept of each end of a longer prompt
_FETCH_TIME = 5.0  # seconds; with the usual 3, that is within the 10 that our configs allow
_READ_TIMEOUT = 0.5  # seconds, for all of stdin
_POLL_INTERVAL = 0.02  # seconds of silence, after which what has come so far is parsed
# What the editors call the events at which they take context. Most follow Claude Code.
_CLAUDE_NAMES = {
    "session-start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "before-tool": "PreToolUse",
    "after-tool": "PostToolUse",
    "subagent-start": "SubagentStart",
}
_GEMINI_NAMES = {
    "session-start": "SessionStart",
    "prompt": "BeforeAgent",
    "after-tool": "AfterTool",
}
_ONLY_IN_GEMINI = ("BeforeAgent", "AfterAgent", "BeforeTool", "AfterTool", "PreCompress")
_CURSOR_WITH_PROMPT_CONTEXT = (3, 20)  # the first version that is known to take it
_DEVIN_FOLDER = "DEVIN_PROJECT_DIR"  # Devin's payloads have no `cwd`
# A notification is all of its message, and any other block ends at its closing tag.
_NOT_THE_USERS = (
    r"(?s)\A\s*<(?:task|subagent|system)[-_]notification>.*"
    r"|<(hook_context|memsync-context|system[-_]reminder|(?:task|subagent|system)[-_]notification"
    r"|teammate-message|hook_prompt|local-command-[a-z]+|bash-std[a-z]+|ide_[a-z_]+|turn_aborted)"
    r"(?:\s[^<>]{0,200})?>.*?</\1>"
)


class Event:
    """One call of a hook, in the same terms for every editor.

    `agent` is the id of the subagent in which it happened, if the editor gives one.
    `max_bytes` is the room for the text of the root in hand, of several in a workspace.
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
        self.max_bytes = MAX_BYTES
        self.in_reply: dict[str, bytes] = {}  # by id, a hash of each entry in the reply so far
        self.transcript = self._text("transcript_path", "transcriptPath") or None
        self.editor = self._detect_editor(editor)
        self.session = self._text("conversation_id", "session_id", "sessionId", "trajectory_id")
        if self.editor == "copilot":  # after its start, a subagent names itself as the session
            self.session = self._text("parent_agent_id") or self.session
        self.agent = self._text("agent_id", "agentId", "subagent_id")
        self.source = self._text("source", "trigger")
        self.last_message = self._text("last_assistant_message", "prompt_response", "text") or None
        self.messages = payload.get("messages")  # from our plugin for opencode, which has no file
        roots = payload.get("workspace_roots")
        named = [payload.get("cwd"), *(roots[:20] if isinstance(roots, list) else ())]
        self.folders = [local_path(each) for each in named if each and isinstance(each, str)]
        if not self.folders:
            devin_folder = os.environ.get(_DEVIN_FOLDER) if self.editor == "windsurf" else None
            self.folders = [devin_folder or folder]

    @cached_property
    def prompt(self) -> str:
        """Returns the user's own words, without what the editor or a hook has put among them."""
        text = "" if self.agent else self._text("prompt")  # a subagent's prompt is its task
        if len(text) > 2 * _PROMPT_END:  # tags that never close would take too long to rule out
            text = f"{text[:_PROMPT_END]}\n{text[-_PROMPT_END:]}"
        return re.sub(_NOT_THE_USERS, "", text).strip() if "<" in text else text.strip()

    @cached_property
    def tool(self) -> ToolCall:
        return ToolCall(self._payload, self.editor, os.path.abspath(self.folders[0]))

    @property
    def session_name(self) -> str:
        """Names the record of what was sent. A subagent has not seen its parent's."""
        return f"{self.session}\0{self.agent}" if self.agent else self.session

    @property
    def extra_time(self) -> float:
        """Returns the seconds that a bot's start may take beyond others, to fetch the brain."""
        return _FETCH_TIME if self.name == "session-start" and os.getenv("MEMSYNC_TOKEN") else 0

    @property
    def accepts_context(self) -> bool:
        """Says whether the editor passes this hook's reply on to the assistant."""
        if self.name not in _CLAUDE_NAMES or "agent_action_name" in self._payload:  # Cascade
            return False
        if self.editor == "gemini":
            return self.name in _GEMINI_NAMES or bool(self.tool.task)
        if self.editor == "opencode":
            return self.name != "before-tool"
        if self.editor == "cursor":
            if self.name == "prompt":
                numbers = re.findall(r"\d{1,9}", self._text("cursor_version"))
                return tuple(map(int, numbers[:2])) >= _CURSOR_WITH_PROMPT_CONTEXT
            fired = self._text("hook_event_name")
            return self.name != "subagent-start" and not fired.startswith("after")
        return True

    def reply(self, text: str) -> dict[str, object]:
        """Wraps the text to inject in the JSON that this editor expects."""
        if text.startswith(DENIAL):
            return self._denial(text[1:])
        if text.startswith(NOTICE):
            if self.editor in _SHOWS_NOTICES:
                return {"systemMessage": text[1:]}
            text = f"<memsync-context>\nThe user has not seen this: {text[1:]}\n</memsync-context>"
        if self.editor == "cursor":
            return {"additional_context": text}
        if self.editor == "gemini" and self.name == "before-tool":  # a subagent's briefing
            task = self.tool.input | {"prompt": f"{self.tool.task}\n\n{text}"}
            return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": task}}
        fired = (_GEMINI_NAMES if self.editor == "gemini" else _CLAUDE_NAMES).get(self.name)
        if self._text("hook_event_name") == "PostToolUseFailure":
            fired = "PostToolUseFailure"
        nested = {"hookSpecificOutput": {"hookEventName": fired, "additionalContext": text}}
        # Copilot CLI reads the outer key and VS Code's own harness the inner one, and their
        # payloads are much alike. Codex would refuse a reply that had both.
        is_copilot = self.editor in ("copilot", "vscode")
        return {"additionalContext": text, **nested} if is_copilot else {**nested}

    def _denial(self, reason: str) -> dict[str, object]:
        if self.editor == "gemini":
            return {"decision": "deny", "reason": reason}
        if self.editor == "cursor":
            return {"permission": "deny", "agent_message": reason, "user_message": reason}
        fields = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}

    def _detect_editor(self, named: str | None) -> str:
        """Tells the editor by its payload, since editors run each other's hook commands too."""
        payload, transcript = self._payload, (self.transcript or "").replace("\\", "/")
        if "cursor_version" in payload:
            return "cursor"
        if self._text("hook_event_name") in _ONLY_IN_GEMINI:
            return "gemini"
        if named not in (None, "claude", "vscode", "copilot"):
            return named
        if "agent_action_name" in payload:
            return "windsurf"
        if "timestamp" in payload and "/.gemini/" in transcript:
            return "gemini"
        is_new = self._text("source") == "new"
        if is_new or any(key in payload for key in ("timestamp", "hookEventName", "sessionId")):
            # VS Code names a transcript in every payload, and Copilot CLI only in a few.
            if transcript or "hookEventName" in payload:
                return "copilot" if transcript.endswith("/events.jsonl") else "vscode"
            return "copilot" if "timestamp" in payload or named == "copilot" else "vscode"
        if named in ("vscode", "copilot"):
            return named
        if payload and "cwd" not in payload and _DEVIN_FOLDER in os.environ:
            return "windsurf"
        is_codex = "turn_id" in payload or transcript.rpartition("/")[2].startswith("rollout-")
        return "codex" if is_codex else "claude"

    def _text(self, *names: str) -> str:
        return first_text(self._payload, *names)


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
