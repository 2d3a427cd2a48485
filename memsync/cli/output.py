"""Everything that reaches the screen: JSON, plain text in a pipe, colour on a terminal."""

import io
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple, TextIO

from memsync.brain.value import jsonable
from memsync.errors import MemsyncError

Span = str | tuple[str, str]  # text, or text and a style
Rows = Iterable[Sequence[Span]]

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}
# What can move the cursor, reorder what is shown, or hide words from the reader.
_UNSAFE = (
    range(0x20),
    range(0x7F, 0xA0),
    range(0x2028, 0x202F),
    range(0x2066, 0x206A),
    range(0xE0000, 0xE0080),
)


def escape(text: str) -> str:
    """Escapes control characters, so that text keeps to its line and cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(
        char.encode("unicode_escape").decode() if any(ord(char) in r for r in _UNSAFE) else char
        for char in text
    )


class Screen:
    """Writes lines and tables to a stream, escaped, and in colour if it is a terminal."""

    def __init__(self, stream: TextIO) -> None:
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a pipe a code page, which lacks most of what entries may hold.
            encoding = "utf-8" if sys.platform == "win32" else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
        self._stream = stream
        self.is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._colour = self.is_terminal and not os.environ.get("NO_COLOR")
        if sys.platform == "win32" and os.environ.keys().isdisjoint(("WT_SESSION", "TERM_PROGRAM")):
            self._colour = False  # its old console would show the codes

    @property
    def width(self) -> int:
        return (
            os.get_terminal_size(self._stream.fileno()).columns if self.is_terminal else 0
        ) or 120

    def line(self, *spans: Span) -> None:
        self._stream.write("".join(map(self._painted, spans)) + "\n")

    def text(self, text: str, indent: str = "", style: str = "") -> None:
        for line in text.split("\n"):
            self.line((indent + line.expandtabs(4) if line else indent.rstrip(), style))

    def code(self, text: str) -> None:
        """Writes lines with their tabs kept."""
        for line in text.removesuffix("\n").split("\n") if text else ():
            self._stream.write("\t".join(map(escape, line.split("\t"))) + "\n")

    def exact(self, text: str) -> None:
        """Writes the text byte for byte as UTF-8, unless it would reach a terminal."""
        if isinstance(self._stream, io.TextIOWrapper) and not self._stream.isatty():
            self._stream.buffer.write(text.encode())
        else:
            self.code(text)

    def table(self, header: Sequence[str], rows: Rows) -> None:
        """Writes a table. In a pipe, a row is a line of tab-separated cells, with no header."""
        cells = ([_split(cell) for cell in row] for row in rows)
        if not self.is_terminal:
            self._stream.writelines("\t".join(escape(t) for t, _ in row) + "\n" for row in cells)
            return
        from memsync.cli.terminal import print_table  # noqa: PLC0415 - loads rich

        print_table(self._stream, header, [[(escape(t), s) for t, s in row] for row in cells])

    def _painted(self, span: Span) -> str:
        text, style = _split(span)
        text = escape(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and text and self._colour else text


def _split(span: Span) -> tuple[str, str]:
    return (span, "") if isinstance(span, str) else span


class Reply(NamedTuple):
    """What a command returns."""

    data: Any  # printed with --json
    render: Callable[[Screen], object]  # called without --json
    notes: Sequence[str] = ()  # asides, on stderr, so that stdout holds only the result
    status: int = 0  # the exit status
    then: Callable[[], object] = lambda: None  # runs once the result is safely out


class _Meter:
    """Shows progress on a terminal, once the work has taken a noticeable time."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._spinner: Any = None

    def update(self, doing: str, count: int) -> None:
        if self._spinner is None:
            if (count and time.monotonic() - self._began < 0.4) or not sys.stderr.isatty():
                return
            from memsync.cli.terminal import Spinner  # noqa: PLC0415 - loads rich

            self._spinner = Spinner()
        if total := getattr(doing, "total", 0):
            self._spinner.show_bar(escape(doing), count, total)
        else:
            self._spinner.show_text(escape(f"{doing} {count:,}" if count else doing))

    def stop(self) -> None:
        if self._spinner:
            self._spinner.stop()
            self._spinner = None


meter = _Meter()


def wants_json() -> bool:
    """Whether --json was given. What follows `--` belongs to another program."""
    return "--json" in takewhile(lambda word: word != "--", sys.argv)


def show(run: Callable[[], Reply], as_json: bool) -> int:
    """Runs a command, prints its reply, and returns the exit status."""
    try:
        reply = run()
    finally:
        meter.stop()
    if as_json:
        _print_json(jsonable(reply.data))
    else:
        reply.render(Screen(sys.stdout))
    sys.stdout.flush()
    reply.then()
    for note in reply.notes:
        Screen(sys.stderr).line(("note: ", "yellow"), note)
    return reply.status


def report(error: MemsyncError, as_json: bool) -> None:
    """Prints an error and its hint."""
    from memsync.brain.secrets import masked  # noqa: PLC0415 - slows every `search`

    # An error quotes what was typed, and that may be a credential in the wrong place.
    message, hint = masked(error.message), masked(error.hint)
    screen = Screen(sys.stderr)
    screen.line(("error: ", "red"), message)
    screen.line(("hint: ", "cyan"), hint)
    if as_json:
        _print_json({"error": {"code": error.code, "message": message, "hint": hint}})


def _print_json(value: object) -> None:
    import json  # noqa: PLC0415 - slows every `search` and `add`

    # As ASCII, it is safe on any terminal and in any locale.
    sys.stdout.write(json.dumps(value, indent=2 if sys.stdout.isatty() else None) + "\n")
