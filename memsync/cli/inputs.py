"""What a command gets besides its words: the workspace, standard input, the user's editor."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memsync.brain.state import MAX_TEXT, too_long
from memsync.cli.output import meter
from memsync.cli.spec import option, usage_error
from memsync.errors import MemsyncError
from memsync.project.project import Project
from memsync.system.files import decode, read_text
from memsync.workspace import Workspace, open_project

ALLOW_SECRET = option("--allow-secret", "Keep text that only looks like a credential.")
_MOST_BYTES = 4 * MAX_TEXT + 4  # the longest text, as UTF-32


def workspace() -> Workspace:
    return Workspace(project())


def project() -> Project:
    """For a command that needs more than the public API has."""
    return open_project(progress=meter.update)


def text_of(word: str) -> str:
    """The word itself or, for `-`, standard input."""
    if word != "-":
        return word
    data = sys.stdin.buffer.read(_MOST_BYTES + 1) if sys.stdin else b""
    if len(data) > _MOST_BYTES:
        raise too_long()
    return decode(data, "standard input")


def file_named(word: str, command: str) -> str:
    """Elsewhere `-` is a standard stream, so nobody means a file of that name."""
    if word == "-":
        raise usage_error(f"{command} needs the name of a file, not -", command)
    return word


@contextmanager
def edited(text: str) -> Iterator[str]:
    """`text` after a turn in $EDITOR. If the block then fails, the file is kept and named."""
    import subprocess  # noqa: PLC0415 - slow to import
    import tempfile  # noqa: PLC0415 - slow to import

    interactive = bool(sys.stdin) and sys.stdin.isatty()
    editor = os.environ.get("EDITOR") or os.environ.get("VISUAL")
    if not editor and not interactive:
        raise MemsyncError(
            "usage", "nothing to change, and no terminal or $EDITOR", "give --text TEXT or --text -"
        )
    editor = editor or ("notepad" if os.name == "nt" else "vi")
    handle, name = tempfile.mkstemp(prefix="memsync-", suffix=".md")
    with open(handle, "wb") as stream:
        stream.write(text.encode() + b"\n")
    # $EDITOR is the user's own command line, as in git. The file's name is ours.
    quoted = f'"{name}"' if os.name == "nt" else shlex.quote(name)
    stdin = None if interactive else subprocess.DEVNULL
    stdout = None if sys.stdout.isatty() else sys.stderr
    status = subprocess.call(f"{editor} {quoted}", shell=True, stdin=stdin, stdout=stdout)
    if status:
        Path(name).unlink(missing_ok=True)
        message = f"{editor} exited with status {status}, so nothing was changed"
        raise MemsyncError("editor_failed", message, "check $EDITOR, or give --text")
    try:
        yield read_text(Path(name), _MOST_BYTES)
    except MemsyncError as error:
        error.hint += f"; your text is in {name}"
        raise
    Path(name).unlink()
