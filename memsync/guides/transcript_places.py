"""Where terminal assistants keep their transcripts."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def latest(cwd: Path, root: Path, since: float) -> Path | None:
    """The newest transcript of a session in either folder, if it was written to after `since`."""
    found = []
    for path in _candidates({cwd, root}):
        with suppress(OSError):
            if (time := path.stat().st_mtime) >= since:
                found.append((time, path))
    for _, path in sorted(found, reverse=True):
        if not path.name.startswith("rollout-") or _codex_folder(path) in (str(cwd), str(root)):
            return path
    return None


def _candidates(folders: set[Path]) -> Iterator[Path]:
    home = Path(os.path.expanduser("~"))
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
    yield from codex.glob("sessions/*/*/*/rollout-*.jsonl")
    for folder in folders:
        if not (aider := folder / ".aider.chat.history.md").is_symlink():  # it is in the checkout
            yield aider
        slug = re.sub("[^a-zA-Z0-9]", "-", str(folder))
        hashed = hashlib.sha256(os.fsencode(folder)).hexdigest()
        yield from (claude / "projects" / slug).glob("*.jsonl")
        yield from (home / ".gemini/tmp" / hashed).glob("chats/session-*.json*")


def _codex_folder(path: Path) -> object:
    """Codex files sessions by date, and names the folder on the first line."""
    try:
        with path.open("rb") as stream:
            return json.loads(stream.readline(1 << 20))["payload"]["cwd"]
    except (OSError, ValueError, RecursionError, LookupError, TypeError):
        return None
