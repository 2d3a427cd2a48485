"""The latest failures of hooks, which may tell the editor nothing. `doctor` reads them."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from memsync.brain.entry import clipped, iso
from memsync.brain.secrets import masked
from memsync.errors import MemsyncError
from memsync.log.chains import now
from memsync.system.files import write_file

NAME = "hooks.log"
_LINES, _WIDTH = 50, 400
_DAY = 86_400_000


def note(store: Path, event: str, error: BaseException | str) -> None:
    """Never raises, and makes no folder. It takes no lock, as a lock may be the trouble."""

    if isinstance(error, MemsyncError):
        error = f"{error.message}; {error.hint}"
    elif not isinstance(error, str):
        error = f"unexpected {type(error).__name__}: {error}"
    text = masked(" ".join(f"{event}: {error}"[: 10 * _WIDTH].split()))
    lines = [*_lines(store)[1 - _LINES :], f"{iso(now())} {clipped(text, _WIDTH)}"]
    with suppress(OSError):
        write_file(
            store / NAME,
            "".join(f"{line}\n" for line in lines).encode(errors="replace"),
            durable=False,
        )


def recent(store: Path) -> list[str]:
    since = iso(now() - _DAY)
    return [line for line in _lines(store) if line >= since]


def _lines(store: Path) -> list[str]:
    with suppress(OSError), open(store / NAME, encoding="utf-8", errors="replace") as stream:
        return stream.read(2 * _LINES * _WIDTH).splitlines()
    return []
