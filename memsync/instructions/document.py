"""Cuts one file's text into the parts that become sections."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.instructions import adr, front_matter, mentions
from memsync.instructions.markdown import COMMENT, END, HEADING, TEXT, Line, scan

# Where a file is cut decides permanent ids, so this figure and the rules below are a format.
PART_SIZE = 2000
MAX_PARTS = 50_000
MAX_MENTIONS = 1000

_GENERATED = re.compile(r"\s*+<!-- memsync:generated")
# With nothing under it, such a heading is a blank in a form. Any other may be the rule itself.
_BLANK_LABELS = {"", "notes", "todo", "scratchpad", "agents.md", "claude.md", "gemini.md"}


class Part(NamedTuple):
    headings: tuple[str, ...]
    text: str
    line: int


class Document(NamedTuple):
    """A parsed file. It depends only on the file's text, never on its path."""

    fields: front_matter.Fields
    title: str  # for parts that have no headings
    status: str
    parts: list[Part]
    mentions: list[str]


def parse(text: str, name: str, *, decision: bool = False) -> Document:
    """Split text that has LF line ends. A decision record stays whole."""
    text = normalized(text, name)
    fields, body = front_matter.split(text)
    if _GENERATED.match(text, body) or "memsyncteam" in fields:  # ours, or a page of our wiki
        return Document({}, "", "active", [], [])
    title = front_matter.scalar(fields, "title") or front_matter.scalar(fields, "description")
    if decision:
        status = adr.meaning(front_matter.scalar(fields, "status"))
        heading, parts = _whole(text, body)
        status = status or adr.status(text, scan(text, body))
        return Document(fields, heading or title, status, parts, [])
    parts = list(islice(_Splitter(text).parts(scan(text, body)), MAX_PARTS + 1))
    if len(parts) > MAX_PARTS:
        raise MemsyncError(
            "too_large",
            f"{name} is over the limit of {MAX_PARTS:,} sections",
            "split it into smaller files",
        )
    return Document(fields, title, "active", parts, _mentions(text, body))


def normalized(text: str, name: str) -> str:
    """Returns the text in NFC, without a byte order mark or an end-of-file character."""
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if text.isascii():
        return text
    # Normalising takes quadratic time in a run of combining marks.
    for start in range(0, len(text) - 256, 256):
        if all(unicodedata.category(char)[0] == "M" for char in text[start : start + 256]):
            raise MemsyncError(
                "bad_encoding", f"{name} has hundreds of accents on one letter", "remove them"
            )
    return unicodedata.normalize("NFC", text)


class _Spans:
    """Stretches of a text, which are apart only where something between them was left out."""

    def __init__(self) -> None:
        self.spans: list[list[int]] = []
        self.size = 0
        self.joined = False

    def add(self, start: int, end: int) -> None:
        if self.joined:
            self.size += end - self.spans[-1][1]
            self.spans[-1][1] = end
        else:
            self.size += end - start
            self.spans.append([start, end])
        self.joined = True

    def text(self, source: str) -> str:
        return "\n\n".join(source[start:end] for start, end in self.spans)


def _whole(text: str, body: int) -> tuple[str, list[Part]]:
    """Splits off a record's title. The rest has no headings, so that retitling keeps its id."""
    title, spans, begun = "", _Spans(), False
    for line in scan(text, body):
        if line.role == END:
            spans.joined = False
        elif line.role == HEADING and not begun and (line.level == 1 or not _is_label(line)):
            title, spans.joined = line.heading, False
        else:
            spans.add(line.start, line.end)
        begun = begun or line.role not in (COMMENT, END)
    if not spans.spans:
        return title, [Part((), title, text.count("\n", 0, body) + 1)] if title else []
    return title, [Part((), spans.text(text), text.count("\n", 0, spans.spans[0][0]) + 1)]


def _is_label(line: Line) -> bool:
    return line.heading.lower().startswith(("status", "context"))


def _blocks(text: str, lines: Iterable[Line]) -> Iterator[Line]:
    """Joins lines into the blocks that are never cut.

    A comment stays with what it labels, and a line ending in a colon with what it introduces.
    """
    first: Line | None = None
    role = end = 0
    leads = False
    for line in lines:
        apart = line.role in (HEADING, END)
        if first and (apart or (line.opens and not (leads and end - first.start < PART_SIZE))):
            yield Line(role, first.start, end)
            first = None
        if apart:
            yield line
            continue
        if first is None:
            first, role = line, COMMENT
        if line.role != COMMENT:
            role = TEXT
        end = line.end
        leads = line.role == COMMENT or text[line.start : end].rstrip("*_ \t").endswith((":", "："))
    if first:
        yield Line(role, first.start, end)


class _Splitter:
    def __init__(self, text: str) -> None:
        self.text = text
        self.open: list[Line] = []
        self.spans = _Spans()
        self.counted, self.line = 0, 1
        self.last_emitted = -1  # where the last heading that a part carries starts

    def parts(self, lines: Iterable[Line]) -> Iterator[Part]:
        bare = False  # nothing has followed the latest heading
        banner = True  # nothing but comments so far: they join the first real section
        for block in _blocks(self.text, lines):
            if block.role == END:
                self.spans.joined = False
            elif block.role == HEADING:
                if bare and block.level <= self.open[-1].level:
                    yield from self._flush(bare=True)
                elif not banner:
                    yield from self._flush()
                self.open = [*(above for above in self.open if above.level < block.level), block]
                bare, self.spans.joined = True, False
            else:
                if self.spans.size + block.end - block.start > PART_SIZE and (
                    not banner or self.spans.size > PART_SIZE
                ):
                    yield from self._flush()
                self.spans.add(block.start, block.end)
                bare, banner = False, banner and block.role == COMMENT and not self.open
        yield from self._flush(bare)

    def _flush(self, bare: bool = False) -> Iterator[Part]:
        """End the part so far. A `bare` heading, with nothing under it, is its own text."""
        spans, self.spans = self.spans, _Spans()
        headings = tuple(line.heading for line in self.open if line.heading)
        texts = [spans.text(self.text)] if spans.spans else []
        if bare:
            # A blank label is left out, but not a heading above it that no part has carried yet.
            unused = [line.heading for line in self.open if line.start > self.last_emitted]
            texts += [name for name in unused if name.lower() not in _BLANK_LABELS][-1:]
        if texts:
            start = spans.spans[0][0] if spans.spans else self.open[-1].start
            self.line += self.text.count("\n", self.counted, start)
            self.counted = start
            self.last_emitted = self.open[-1].start if self.open else -1
            yield Part(headings, "\n\n".join(texts), self.line)


def _mentions(text: str, body: int) -> list[str]:
    """Lists distinct `@path` mentions in order, stopping just past MAX_MENTIONS."""
    if "@" not in text:
        return []
    found: dict[str, None] = {}
    for start, end in _prose(scan(text, body)):
        if text.find("@", start, end) >= 0:
            found.update(dict.fromkeys(mentions.find(text[start:end])))
            if len(found) > MAX_MENTIONS:
                break
    return list(found)[: MAX_MENTIONS + 1]


def _prose(lines: Iterable[Line]) -> Iterator[tuple[int, int]]:
    """Yields runs of adjacent prose lines, which is as far as a code span can reach."""
    start = end = 0
    for line in lines:
        if line.role in (TEXT, HEADING):
            if line.opens or line.start != end + 1:
                yield start, end
                start = line.start
            end = line.end
    yield start, end
