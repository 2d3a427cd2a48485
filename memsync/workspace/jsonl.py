"""Reading JSON Lines a row at a time, however the file was saved."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memsync.errors import MemsyncError
from memsync.files import encoding_of

MAX_LINE = 16 << 20
SUFFIXES = (".jsonl", ".ndjson")


def read_rows(path: Path, name: str) -> Iterator[tuple[int, int, dict[str, Any] | str]]:
    """Each line's number and length, with its row or with why it is not one."""
    try:
        with path.open("rb") as raw:
            encoding = encoding_of(raw.peek(4096))
            errors = "surrogateescape" if encoding == "utf-8-sig" else "strict"
            text = io.TextIOWrapper(raw, encoding, errors)
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise MemsyncError(
                        "too_large",
                        f"line {number} of {name} is over the limit of 16 MiB",
                        "put each entry on a line of its own; a text is at most 256 KiB",
                    )
                if line := line.strip().lstrip(
                    "\ufeff"
                ):  # files joined with `cat` keep their marks
                    yield number, len(line), _row(line)
    except UnicodeError:
        raise MemsyncError(
            "bad_encoding", f"{name} is not valid {encoding.upper()} text", "save it as UTF-8"
        ) from None
    except OSError as error:
        raise MemsyncError(
            "unreadable_file",
            f"cannot read {name}: {error.strerror}",
            "check the path and its permissions",
        ) from None


def _row(line: str) -> dict[str, Any] | str:
    try:
        line.encode()
        row = json.loads(line, strict=False)
    except UnicodeEncodeError:
        return "it is not UTF-8; save the file with that encoding"
    except json.JSONDecodeError as error:
        return f"it is not JSON ({error.msg.lower()}, column {error.colno})"
    except (ValueError, RecursionError):
        return "it is nested too deeply, or a number in it is too long"
    if not isinstance(row, dict):
        return 'it is not a JSON object such as {"text": "…"}'
    return {name.strip().lower(): value for name, value in row.items()}
