"""Lets the user change a text in $EDITOR."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memsync.cli.inputs import MAX_INPUT_BYTES
from memsync.errors import MemsyncError
from memsync.system.files import read_text


@contextmanager
def edit_in_editor(text: str) -> Iterator[str]:
    """Yields `text` as the user saved it. If the block fails, the file is kept and named."""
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
        yield read_text(Path(name), MAX_INPUT_BYTES)
    except MemsyncError as error:
        error.hint += f"; your text is in {name}"
        raise
    Path(name).unlink()
