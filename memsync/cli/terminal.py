"""What rich draws. It is imported only when there is a terminal to draw on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.status import Status
from rich.text import Text

_GAP = 2


def print_table(
    stream: TextIO, header: Sequence[str], rows: Sequence[Sequence[tuple[str, str]]]
) -> None:
    """Columns that fit the window, the last one giving way first."""
    if not rows:
        return
    console = Console(file=stream, highlight=False)
    lines = [[(title, "dim") for title in header], *rows]
    widths = [max(cell_len(text) for text, _ in column) for column in zip(*lines, strict=True)]
    widths[:-1] = [min(width, max(12, console.width // 3)) for width in widths[:-1]]
    widths[-1] = max(16, console.width - sum(widths[:-1]) - _GAP * len(widths[:-1]))
    page = Text()
    for line in lines:
        for index, ((text, style), width) in enumerate(zip(line, widths, strict=True), 1):
            cell = Text(text, style)
            cell.truncate(width, overflow="ellipsis", pad=index < len(widths))
            page.append_text(cell).append(" " * _GAP if index < len(widths) else "\n")
    console.print(page, end="", soft_wrap=True)


def spinner() -> Status:
    status = Status("", console=Console(stderr=True))
    status.start()
    return status
