"""Describes a call of an assistant's tool in the same terms for every editor."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from memsync.hooks.shell_commands import (
    absolute,
    before_wildcard,
    command_paths,
    local_path,
    only_shows_files,
    patched_paths,
)

MAX_PATHS, MAX_OUTPUT_CHARS = 50, 4000
# Tools are named in lower case and without underscores.
_SHELL_TOOLS = ("bash", "shell", "powershell", "exec", "execcommand", "shellcommand")
_SHELL_TOOLS_OF_OTHERS = ("runshellcommand", "runinterminal", "runterminalcmd", "runcommand")
_SUBAGENT_TOOLS = ("agent", "task", "runsubagent", "invokeagent", "delegatetoagent")
_GLOB_TOOLS = ("glob", "filesearch")
_PATH_KEYS = (
    *("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file"),
    *("dir_path", "dirPath", "target_directory", "paths", "filePaths"),
)
_GLOB_KEYS = ("glob", "include", "include_pattern", "includePattern")
_FOLDER_KEYS = ("workdir", "working_directory", "dir_path", "directory", "cwd")
_STATUS_KEYS = ("exit", "exit_code", "exitCode")
_OUTPUT_KEYS = ("llmContent", "text_result_for_llm", "textResultForLlm", "output", "stdout")
# The patterns are compiled on first use, since every hook loads this module.
_STATUS_LINE = (
    r"(?im)^(?:exit code:?|(?:process|command) exited with code|<[^<>\n]{0,80}exit code)"
    r" (-?\d{1,10})\b"
)
_SHELL_ERROR = (
    r"(?m)^(?:fatal: |[\w/.-]{1,40}: .{0,300}(?:No such file|not found|Permission denied))"
)
_ERROR = (
    r"(?m)^[ \t]{0,8}(?:Traceback \(most|(?:error|ERROR|Error|fatal|FATAL|panic)\b ?[:\[]"
    r"|(?:--- )?FAIL(?:ED|URE)?\b|ERROR |npm (?:ERR!|error)|ERR_|ELIFECYCLE|BUILD FAIL|\[ERROR\]"
    r"|[\w.]{1,80}(?:Error|Exception)(?::| \[)|Segmentation fault|\S{1,200}\.go:\d+:\d+: )"
    r"|: \*\*\* |: (?:fatal )?error\b|\berror TS\d|\bpanicked at\b|\bexit (?:status|code) [1-9]"
    r"|\b[Aa]ssert(?:ion)?\b.{0,200}\bfailed\b|\b[Cc]ommand failed\b"
    r"|\b[1-9]\d{0,5} (?:failed|failing|failures?|errors?)\b"
)


class ToolCall:
    """The tool call in a hook's payload. Whatever the payload lacks is empty.

    `command` is a shell tool's command line, and `task` is what a subagent is asked to do.
    """

    def __init__(self, payload: dict[str, Any], editor: str, folder: str) -> None:
        self._payload, self._editor, self._folder = payload, editor, folder
        name = first_text(payload, "tool_name", "toolName", "agent_action_name").lower()
        self._is_foreign = name.startswith(("mcp_", "mcp:", "memsync"))
        self._name = name.replace("_", "").removeprefix("post").removeprefix("pre")
        given = _first(payload, "tool_input", "toolArgs", "tool_info")
        self.input = _as_object(given, "input")
        self.command = self._command()
        starts_subagent = self._name in _SUBAGENT_TOOLS or self._name.endswith("spawnagent")
        task = first_text(self.input, "prompt", "message", "task", "objective", "description")
        self.task = task if starts_subagent else first_text(payload, "task")

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Returns the absolute paths of the files and folders read, searched or edited."""
        found: dict[str, None] = {}
        for path in filter(None, self._named_paths()):
            found[path] = None
            if len(found) == MAX_PATHS:
                break
        return tuple(found)

    @property
    def opened_paths(self) -> tuple[str, ...]:
        """Returns the paths for which the editor loads its own nested instruction files.

        No editor does that for a shell command or a search.
        """
        if self._editor in ("claude", "opencode"):
            return self.paths if self._name == "read" else ()
        is_search = any(word in self._name for word in ("grep", "glob", "search"))
        return () if self.command or is_search else self.paths

    @cached_property
    def failed(self) -> bool:
        """Says whether a command ran and failed. Where no status is given, its output decides."""
        payload, result = self._payload, self._result
        if not self.command or payload.get("is_interrupt") or result.get("interrupted"):
            return False
        if first_text(payload, "hook_event_name").endswith("Failure"):
            return True
        for fields in (result, _as_object(result.get("metadata"), "")):
            if isinstance(status := _first(fields, *_STATUS_KEYS), int):
                return status != 0
        if self._editor in ("claude", "opencode") or not self._printed:
            return False
        if self._editor != "codex" and (lines := re.findall(_STATUS_LINE, self._printed)):
            return int(lines[-1]) != 0
        outcome = first_text(result, "result_type", "resultType")
        if result.get("error") or result.get("success") is False or outcome == "failure":
            return True
        if self._editor in ("gemini", "copilot"):  # which give the status of every failure
            return False
        if only_shows_files(self.command):  # a file may well speak of errors
            return bool(re.match(_SHELL_ERROR, self._printed.rstrip().rpartition("\n")[2]))
        return bool(re.search(_ERROR, self._printed) or re.search(_SHELL_ERROR, self._printed))

    @property
    def output(self) -> str:
        """Returns the end of what a failed command printed."""
        return self._printed if self.failed else ""

    @cached_property
    def _result(self) -> dict[str, Any]:
        given = _first(self._payload, "tool_response", "tool_result", "toolResult", "tool_output")
        if isinstance(given, str) and self._editor != "cursor":  # only Cursor wraps it in JSON
            return {"output": given}
        return _as_object(given, "output")

    @cached_property
    def _printed(self) -> str:
        parts = (
            first_text(self._result, *_OUTPUT_KEYS),
            first_text(self._result, "stderr", "error"),
            first_text(self._payload, "error", "error_message"),
        )
        text = "\n".join(filter(None, parts))[-MAX_OUTPUT_CHARS:]
        return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text) if "\x1b" in text else text

    def _command(self) -> str:
        if self._name not in _SHELL_TOOLS and self._name not in _SHELL_TOOLS_OF_OTHERS:
            return ""
        words = self.input.get("command")
        if isinstance(words, list) and all(isinstance(word, str) for word in words):
            is_script = len(words) == 3 and words[1] in ("-c", "-lc")
            return str(words[2]) if is_script else " ".join(words)
        return first_text(self.input, "command", "cmd", "command_line")

    def _named_paths(self) -> Iterator[str]:
        given, folder = self.input, self._folder
        if self.command:
            inside = absolute(first_text(given, *_FOLDER_KEYS), folder) or folder
            yield from command_paths(self.command, inside)
            if inside != folder:
                yield inside
        elif self._name.endswith("patch") or first_text(given, "input").startswith("*** "):
            patch = first_text(given, "command", "input", "patch", "patchText")
            yield from patched_paths(patch, folder)
        elif not self._is_foreign:
            # Cursor's events for files have the path at the top, and VS Code edits several at once.
            sources = (given or self._payload, *_as_list(given.get("replacements")))
            names = [name for each in sources for name in _texts(each, _PATH_KEYS)]
            keys = (*_GLOB_KEYS, "pattern", "query") if self._name in _GLOB_TOOLS else _GLOB_KEYS
            base = absolute(local_path(names[0]), folder) if names else folder
            globs = [glob for glob in _texts(given, keys) if "/" in glob and glob[0] != "!"]
            if self._name == "readmanyfiles":
                globs = _texts(given, keys)
            narrowed = [absolute(start, base) for glob in globs if (start := before_wildcard(glob))]
            yield from narrowed or (absolute(local_path(name), folder) for name in names)


def first_text(fields: dict[str, Any], *names: str) -> str:
    """Returns the first of these fields that is a string with something in it."""
    values = (fields.get(name) for name in names)
    return next((value for value in values if value and isinstance(value, str)), "")


def _first(fields: dict[str, Any], *names: str) -> object:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _texts(fields: object, names: tuple[str, ...]) -> list[str]:
    """Returns every string in these fields, each of which may hold one or a list of them."""
    values = map(fields.get, names) if isinstance(fields, dict) else ()
    return [each for value in values for each in _as_list(value) if each and isinstance(each, str)]


def _as_list(value: object) -> list[object]:
    return value[:MAX_PATHS] if isinstance(value, list) else [value]


def _as_object(value: object, name: str) -> dict[str, Any]:
    """Returns an object, which may have come as JSON text. Other text becomes the field `name`."""
    if not isinstance(value, str):
        return value if isinstance(value, dict) else {}
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(value), dict):
            return parsed
    return {name: value}
