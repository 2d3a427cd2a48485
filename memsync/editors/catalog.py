"""Lists where each editor keeps its servers, hooks and skills, and what memsync puts there."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memsync.errors import MemsyncError


class Location(NamedTuple):
    """Where a file is in a project, if it can be, and where among the user's own files."""

    project: str | None  # from the repository's root; with None, the user's file serves both scopes
    user: str  # its first folder is a key of `_user_folders`


class Trigger(NamedTuple):
    """One of an editor's events, and the hook that it runs."""

    name: str  # the editor's
    event: str  # ours
    matcher: str = ""  # the tools that it is limited to


class Hooks(NamedTuple):
    file: Location
    triggers: tuple[Trigger, ...]
    grouped: bool = True  # handlers sit in groups, which hold the matcher
    typed: bool = True  # a handler has `"type": "command"`
    timeout_scale: int = 1  # what a second is, in the unit of `timeout`
    versioned: bool = False  # the file needs `"version": 1`
    shows_stderr: bool = False  # to the user, even when the hook exits with 0


class Editor(NamedTuple):
    name: str
    title: str
    traces: tuple[str, ...]  # files and folders that show that a project uses it
    servers: Location  # the config that lists MCP servers
    key: str  # under which they are listed
    server: Mapping[str, Any]  # our entry there
    hooks: Hooks | None
    skills: Location
    next_step: str  # what the user must do after `install`
    newer_fields: tuple[str, ...] = ()  # of `server`, which the first release did not write
    older_servers: Location | None = None  # where older versions of the editor look
    plugin: Location | None = None  # runs the hooks, in an editor that has no config for them
    needs_user_hooks: bool = False  # it reads a project's hooks only when started at the root


def bare_command(event: str, editor: str) -> str:
    """Returns a hook's command with no guard, as the first release installed it."""
    return f"memsync hook {event} --editor {editor}"


def hook_command(event: str, editor: str, hooks: Hooks) -> str:
    """Returns a hook's command, which exits with 0 even if memsync is missing or broken.

    One committed line serves sh and PowerShell. Windows PowerShell has no `||` and no /dev/null,
    and reads the variable here as unset, which discards the output too. Codex and Gemini tie the
    user's approval to this text, so a change makes everyone approve again.
    """
    discard = " 2>${null:=/dev/null}" if hooks.shows_stderr else ""
    return f"{bare_command(event, editor)}{discard} ; exit 0"


_PLAIN = {"command": "memsync", "args": ["mcp"]}
_IN_FOLDER = {"type": "stdio", "command": "memsync", "args": ["-C", "${workspaceFolder}", "mcp"]}
_START = Trigger("SessionStart", "session-start")
_PROMPT = Trigger("UserPromptSubmit", "prompt")
_COMPACT = Trigger("PreCompact", "pre-compact")
_STOP = Trigger("Stop", "stop")
_END = Trigger("SessionEnd", "session-end")
_SUBAGENT = Trigger("SubagentStart", "subagent-start")
_CLAUDE_TOOLS = "Read|Grep|Glob|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"
_CURSOR_TOOLS = "Read|Grep|Write|Shell"
_GEMINI_TOOLS = (
    "^(read_file|read_many_files|grep_search|search_file_content|glob|replace|write_file"
    "|run_shell_command|invoke_agent)$"
)
_CLAUDE_TRIGGERS = (
    _START,
    _PROMPT,
    Trigger(
        "PreToolUse", "before-tool", "Agent|Task|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"
    ),
    Trigger("PostToolUse", "after-tool", _CLAUDE_TOOLS),
    _SUBAGENT,
    _COMPACT,
    _STOP,
)
_FAILURE = Trigger("PostToolUseFailure", "after-tool", _CLAUDE_TOOLS)
_GEMINI = Location(".gemini/settings.json", "gemini/settings.json")
_SHARED_SKILLS = Location(".agents/skills", "home/.agents/skills")

_EDITORS = (
    Editor(
        "claude",
        "Claude Code",
        (".claude", "CLAUDE.md", ".mcp.json"),
        Location(".mcp.json", "claude-state/.claude.json"),
        "mcpServers",
        {"type": "stdio", **_PLAIN},
        Hooks(
            Location(".claude/settings.json", "claude/settings.json"),
            (*_CLAUDE_TRIGGERS, _FAILURE, _END),
        ),
        Location(".claude/skills", "claude/skills"),
        "start a new session; trust the folder and approve the memsync server if it asks",
        needs_user_hooks=True,
    ),
    Editor(
        "cursor",
        "Cursor",
        (".cursor", ".cursorrules"),
        Location(".cursor/mcp.json", "home/.cursor/mcp.json"),
        "mcpServers",
        _IN_FOLDER,
        Hooks(
            Location(".cursor/hooks.json", "home/.cursor/hooks.json"),
            # Its `subagentStart` cannot add context.
            (
                Trigger("sessionStart", "session-start"),
                Trigger("beforeSubmitPrompt", "prompt"),
                Trigger("preToolUse", "before-tool", "Write|Shell"),
                Trigger("postToolUse", "after-tool", _CURSOR_TOOLS),
                Trigger("postToolUseFailure", "after-tool", _CURSOR_TOOLS),
                Trigger("preCompact", "pre-compact"),
                Trigger("stop", "stop"),
                Trigger("sessionEnd", "session-end"),
            ),
            grouped=False,
            typed=False,
            versioned=True,
        ),
        _SHARED_SKILLS,
        "trust the workspace, and turn the memsync server on in the MCP settings",
    ),
    Editor(
        "codex",
        "Codex",
        (".codex",),
        Location(".codex/config.toml", "codex/config.toml"),
        "mcp_servers",
        {
            **_PLAIN,
            # It starts a server with little of the environment.
            "env_vars": ["MEMSYNC_HOME", "MEMSYNC_MODEL", "MEMSYNC_TOKEN", "XDG_DATA_HOME"],
            "startup_timeout_sec": 30,
            # Or `codex exec` cancels every tool that is not marked read-only.
            "default_tools_approval_mode": "approve",
        },
        Hooks(
            Location(".codex/hooks.json", "codex/hooks.json"),
            (
                _START,
                _PROMPT,
                Trigger("PreToolUse", "before-tool", ".*spawn_agent|Bash|apply_patch"),
                Trigger("PostToolUse", "after-tool", "Bash|apply_patch"),
                _SUBAGENT,
                _COMPACT,
                _STOP,
                _END,
            ),
        ),
        _SHARED_SKILLS,
        "trust the folder, then approve the hooks in /hooks; until then it skips them",
        newer_fields=("default_tools_approval_mode",),
    ),
    Editor(
        "gemini",
        "Gemini CLI",
        (".gemini", "GEMINI.md"),
        _GEMINI,
        "mcpServers",
        _PLAIN,
        Hooks(
            _GEMINI,
            (
                _START,
                Trigger("BeforeAgent", "prompt"),
                Trigger(
                    "BeforeTool",
                    "before-tool",
                    "^(invoke_agent|replace|write_file|run_shell_command)$",
                ),
                Trigger("AfterTool", "after-tool", _GEMINI_TOOLS),
                Trigger("PreCompress", "pre-compact"),
                Trigger("AfterAgent", "stop"),
                _END,
            ),
            shows_stderr=True,
            timeout_scale=1000,
        ),
        _SHARED_SKILLS,
        "start a new session; trust the folder and accept the hooks if it asks",
        needs_user_hooks=True,
    ),
    Editor(
        "vscode",
        "VS Code",
        (".vscode", ".github/copilot-instructions.md"),
        Location(".vscode/mcp.json", "vscode/mcp.json"),
        "servers",
        _IN_FOLDER,
        Hooks(
            Location(".github/hooks/memsync.json", "home/.copilot/hooks/memsync.json"),
            _CLAUDE_TRIGGERS,
            grouped=False,
        ),
        Location(".github/skills", "home/.copilot/skills"),
        "trust the workspace and the memsync server; hooks are a preview that may be turned off",
    ),
    Editor(
        "copilot",
        "Copilot CLI",
        (".github/copilot",),
        Location(".mcp.json", "copilot/mcp-config.json"),
        "mcpServers",
        {"type": "stdio", **_PLAIN},
        Hooks(
            Location(".github/hooks/memsync-copilot.json", "copilot/hooks/memsync-copilot.json"),
            (*_CLAUDE_TRIGGERS, _FAILURE, _END),
            grouped=False,
            versioned=True,
        ),
        Location(".github/skills", "copilot/skills"),
        "start a new session, and trust the folder if it asks",
    ),
    Editor(
        "opencode",
        "opencode",
        (".opencode", "opencode.json", "opencode.jsonc"),
        Location("opencode.json", "opencode/opencode.json"),
        "mcp",
        {"type": "local", "command": ["memsync", "mcp"]},
        None,
        _SHARED_SKILLS,
        "start it again, so that it loads the plugin",
        plugin=Location(".opencode/plugins/memsync.js", "opencode/plugins/memsync.js"),
    ),
    Editor(
        "windsurf",
        "Windsurf",
        (".windsurf", ".windsurfrules", ".devin"),
        Location(".devin/mcp_config.json", "devin/mcp_config.json"),
        "mcpServers",
        _PLAIN,
        Hooks(
            Location(".devin/config.json", "devin/config.json"),
            (
                _START,
                _PROMPT,
                Trigger("PostToolUse", "after-tool", "^(read|grep|glob|edit|write|exec)$"),
                _STOP,
                _END,
            ),
        ),
        Location(None, "home/.codeium/windsurf/skills"),
        "now Devin Desktop, refresh its MCP servers; only the Devin Local agent runs the hooks",
        older_servers=Location(None, "home/.codeium/windsurf/mcp_config.json"),
    ),
    Editor(
        "zed",
        "Zed",
        (".zed",),
        Location(".zed/settings.json", "zed/settings.json"),
        "context_servers",
        _PLAIN,
        None,
        _SHARED_SKILLS,
        "trust the worktree; with no hooks, `memsync export --agents-md` gives it the rules; "
        'if the server finds no brain, put "-C" and the project\'s path first in its args',
    ),
)
EDITORS = {row.name: row for row in _EDITORS}


def editor_named(name: str) -> Editor:
    if found := EDITORS.get(name.lower()):
        return found
    raise MemsyncError("usage", f"{name} is not an editor", f"choose from {', '.join(EDITORS)}")


def user_path(location: Location) -> Path:
    folder, _, rest = location.user.partition("/")
    return Path(os.path.abspath(_user_folders()[folder] / rest))


def editors_in_use(root: Path) -> list[str]:
    """Names the editors that have left a trace in this project, or in the user's folders."""

    def paths(editor: Editor) -> list[Path]:
        config = user_path(editor.servers)
        own = config if editor.servers.user.startswith("claude-state") else config.parent
        older = [user_path(editor.older_servers).parent] if editor.older_servers else []
        return [own, *older, *(root / trace for trace in editor.traces)]

    return [name for name, editor in EDITORS.items() if any(map(os.path.lexists, paths(editor)))]


def _user_folders() -> dict[str, Path]:
    def from_env(variable: str, usual: Path) -> Path:
        return Path(os.path.expanduser(os.environ.get(variable) or usual))

    home = Path.home()
    if sys.platform == "win32":
        settings = from_env("APPDATA", home / "AppData/Roaming")
        zed = settings / "Zed"
    elif sys.platform == "darwin":
        settings, zed = home / "Library/Application Support", home / ".config/zed"
    else:
        settings = from_env("XDG_CONFIG_HOME", home / ".config")
        zed = settings / "zed"
    xdg = from_env("XDG_CONFIG_HOME", home / ".config")
    return {
        "home": home,
        "claude": from_env("CLAUDE_CONFIG_DIR", home / ".claude"),
        "claude-state": from_env("CLAUDE_CONFIG_DIR", home),
        "codex": from_env("CODEX_HOME", home / ".codex"),
        "copilot": from_env("COPILOT_HOME", home / ".copilot"),
        "devin": (settings if sys.platform == "win32" else xdg) / "devin",
        "opencode": xdg / "opencode",
        "gemini": from_env("GEMINI_CLI_HOME", home) / ".gemini",
        "vscode": settings / "Code/User",
        "zed": zed,
    }
