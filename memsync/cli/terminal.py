"""Draws tables and progress with rich. It is imported only when there is a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.status import Status
from rich.table import Table
from rich.text import Text

_GAP = 2
_MIN_LAST_WIDTH = 24  # a last column cut shorter than this goes on a line of its own


def print_table(
    stream: TextIO, header: Sequence[str], rows: Sequence[Sequence[tuple[str, str]]]
) -> None:
    """Prints columns that fit the window, the last one giving way first."""
    if not rows:
        return
    console = Console(file=stream, highlight=False)
    lines = [[(title, "dim") for title in header], *rows]
    *widths, last = (max(cell_len(t) for t, _ in column) for column in zip(*lines, strict=True))
    widths = [min(width, max(20, console.width // 3)) for width in widths]
    stacked = console.width - sum(widths) - _GAP * len(widths) < min(last, _MIN_LAST_WIDTH)
    page = []
    for *cells, (text, style) in lines:
        line = Text()
        for (words, colour), width in zip(cells, widths, strict=True):
            cell = Text(words, colour)
            cell.truncate(width, overflow="ellipsis", pad=True)
            line.append_text(cell).append(" " * _GAP)
        if stacked:
            page.append(line)
            line = Text(" " * _GAP)
        if text or not stacked:
            page.append(line.append(text, style))
    for line in page:
        line.rstrip()
        line.truncate(console.width, overflow="ellipsis")
    console.print(Text("\n").join(page), soft_wrap=True)


class Spinner(Status):
    def __init__(self) -> None:
        super().__init__("", console=Console(stderr=True))
        self.start()

    def show_text(self, text: str) -> None:
        self.update(Text(text))  # a plain string would be read as markup

    def show_bar(self, text: str, count: int, total: int) -> None:
        line = Table.grid(padding=(0, 1))
        line.add_row(Text(text), ProgressBar(total, count, width=30), f"{count / total:.0%}")
        self.update(line)
