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

    project: str | None  # from the repository's root
    user: str  # its first folder is a key of `_user_folders`


class Hooks(NamedTuple):
    file: Location
    events: Mapping[str, str]  # our name for each event, and the editor's
    grouped: bool = True  # handlers sit in groups, each with an optional matcher
    typed: bool = True  # a handler has `"type": "command"`
    timeout_scale: int = 1  # what a second is, in the unit of `timeout`
    versioned: bool = False  # the file needs `"version": 1`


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


# Codex and Gemini tie the user's approval to the text of these commands, so they never change.
def hook_command(event: str, editor: str) -> str:
    return f"memsync hook {event} --editor {editor}"


_PLAIN = {"command": "memsync", "args": ["mcp"]}
_IN_FOLDER = {"type": "stdio", "command": "memsync", "args": ["-C", "${workspaceFolder}", "mcp"]}
_EVENTS_WITHOUT_END = {
    "session-start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "pre-compact": "PreCompact",
    "stop": "Stop",
}
_EVENTS = {**_EVENTS_WITHOUT_END, "session-end": "SessionEnd"}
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
        Hooks(Location(".claude/settings.json", "claude/settings.json"), _EVENTS),
        Location(".claude/skills", "claude/skills"),
        "start a new session; trust the folder and approve the memsync server if it asks",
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
            # Its prompt hook can only allow or block, so there is nothing to do there.
            {
                "session-start": "sessionStart",
                "pre-compact": "preCompact",
                "stop": "stop",
                "session-end": "sessionEnd",
            },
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
        },
        Hooks(Location(".codex/hooks.json", "codex/hooks.json"), _EVENTS),
        _SHARED_SKILLS,
        "trust the folder, then approve the hooks in /hooks; until then it skips them",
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
            {
                **_EVENTS,
                "prompt": "BeforeAgent",
                "pre-compact": "PreCompress",
                "stop": "AfterAgent",
            },
            timeout_scale=1000,
        ),
        _SHARED_SKILLS,
        "start a new session; trust the folder and accept the hooks if it asks",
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
            _EVENTS_WITHOUT_END,
            grouped=False,
        ),
        Location(".github/skills", "home/.copilot/skills"),
        "trust the workspace and the memsync server; hooks are a preview that may be turned off",
    ),
    Editor(
        "windsurf",
        "Windsurf",
        (".windsurf", ".windsurfrules"),
        Location(None, "home/.codeium/windsurf/mcp_config.json"),
        "mcpServers",
        _PLAIN,
        None,
        Location(None, "home/.codeium/windsurf/skills"),
        "refresh its MCP servers; it has no project config, so this holds for all your projects",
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
        "trust the worktree; with no hooks, `memsync export --agents-md` gives it the rules",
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
        return [own, *(root / trace for trace in editor.traces)]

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
    return {
        "home": home,
        "claude": from_env("CLAUDE_CONFIG_DIR", home / ".claude"),
        "claude-state": from_env("CLAUDE_CONFIG_DIR", home),
        "codex": from_env("CODEX_HOME", home / ".codex"),
        "gemini": from_env("GEMINI_CLI_HOME", home) / ".gemini",
        "vscode": settings / "Code/User",
        "zed": zed,
    }
