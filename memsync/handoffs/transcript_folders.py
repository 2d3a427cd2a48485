"""Finds the transcripts of Claude Code, Codex, Gemini CLI, Copilot CLI and aider."""

from __future__ import annotations

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MAX_SLUG_CHARS = 200  # Claude Code cuts a longer one, and adds a hash that depends on its build


def latest_transcript(cwd: Path, root: Path, since: float) -> Path | None:
    """Returns the newest transcript of a session in either folder, if it changed after `since`."""
    found = []
    for path in candidate_files({cwd, root}):
        with suppress(OSError):
            if (time := path.stat().st_mtime) >= since:
                found.append((time, path))
    for _, path in sorted(found, reverse=True):
        is_of_any_folder = path.name.startswith("rollout-") or path.name == "events.jsonl"
        if not is_of_any_folder or _session_folder(path) in (str(cwd), str(root)):
            return path
    return None


def candidate_files(folders: set[Path]) -> Iterator[Path]:
    home = Path(os.path.expanduser("~"))
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
    gemini = Path(os.environ.get("GEMINI_CLI_HOME") or home) / ".gemini"
    copilot = Path(os.environ.get("COPILOT_HOME") or home / ".copilot")
    yield from codex.glob("sessions/*/*/*/rollout-*.jsonl")
    yield from copilot.glob("session-state/*/events.jsonl")
    for folder in folders:
        if not (aider := folder / ".aider.chat.history.md").is_symlink():  # a repo could plant one
            yield aider
        slug = re.sub("[^a-zA-Z0-9]", "-", unicodedata.normalize("NFC", str(folder)))
        if len(slug) > _MAX_SLUG_CHARS:
            slug = slug[:_MAX_SLUG_CHARS] + "-*"
        yield from claude.glob(f"projects/{slug}/*.jsonl")
        for place in _gemini_folders(gemini / "tmp", folder):
            yield from place.glob("chats/session-*.json*")


def _gemini_folders(projects: Path, folder: Path) -> Iterator[Path]:
    """Yields a project's folders. Older versions hash its path, and newer ones note the path."""
    yield projects / hashlib.sha256(os.fsencode(folder)).hexdigest()
    for note in projects.glob("*/.project_root"):
        with suppress(OSError):
            if Path(os.fsdecode(note.read_bytes().strip())) == folder:
                yield note.parent


def _session_folder(path: Path) -> object:
    """Returns the folder of a Codex or Copilot session, which only its first line tells."""
    try:
        with path.open("rb") as stream:
            first = json.loads(stream.readline(1 << 20))
        return (first["payload"] if "payload" in first else first["data"]["context"])["cwd"]
    except (OSError, ValueError, RecursionError, LookupError, TypeError):
        return None
