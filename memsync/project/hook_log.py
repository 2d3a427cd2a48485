"""A log of the latest failures of hooks, which must not disturb the editor. `doctor` reads it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from memsync.brain.entry import clipped, iso
from memsync.brain.secrets import masked
from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.system.files import write_file

NAME = "hooks.log"
_MAX_LINES, _MAX_WIDTH = 50, 400
_DAY = 86_400_000


def note(folder: Path, event: str, error: BaseException | str) -> None:
    """Logs a failure. It never raises or makes a folder.

    It takes no lock, since a lock may be what failed.
    """
    if isinstance(error, MemsyncError):
        error = f"{error.message}; {error.hint}"
    elif not isinstance(error, str):
        error = f"unexpected {type(error).__name__}: {error}"
    text = masked(" ".join(f"{event}: {error}"[: 10 * _MAX_WIDTH].split()))
    lines = [*_lines(folder)[1 - _MAX_LINES :], f"{iso(now())} {clipped(text, _MAX_WIDTH)}"]
    with suppress(OSError):
        write_file(
            folder / NAME,
            "".join(f"{line}\n" for line in lines).encode(errors="replace"),
            durable=False,
        )


def recent(folder: Path) -> list[str]:
    """Returns the failures of the last day."""
    since = iso(now() - _DAY)
    return [line for line in _lines(folder) if line >= since]


def _lines(folder: Path) -> list[str]:
    with suppress(OSError), open(folder / NAME, encoding="utf-8", errors="replace") as stream:
        return stream.read(2 * _MAX_LINES * _MAX_WIDTH).splitlines()
    return []
