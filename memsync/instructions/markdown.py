"""Tells each line of Markdown's role, in one pass and without building a tree.

It follows CommonMark except where instruction files are looser: headings count inside XML-like
tags, and a fence in a list item may hold lines, or end on one, that are not indented.
markdown-it allows neither, so it would change section ids. It also holds every token in memory:
250 MB for 0.5 MiB of short bullets, where files may have 8 MiB.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from memsync.brain import fences

TEXT, CODE, COMMENT, HEADING, BEGIN, END = range(6)

# A longer heading stays in the text, where no title's limit can cut it.
MAX_HEADING = 300

_BEGIN, _END = "<!-- memsync:begin", "<!-- memsync:end -->"

_LINE = re.compile(r"[^\n]+")
_ATX = re.compile(r"(#{1,6})(?:\s|$)")
_UNDERLINE = re.compile(r"\n {0,3}(={2,}+|-{2,}+)[^\S\n]*+(?=\n|\Z)")
_RULER = re.compile(r"(?:-\s*-\s*-[-\s]*|\*\s*\*\s*\*[*\s]*|_\s*_\s*_[_\s]*)$")
_MARKER = re.compile(r"(?:[-*+•]|[0-9]{1,9}[.)])(?: {1,4}(?! )|\s|$)")
_FENCE_MARK = re.compile(r"```|~~~")
_RAW = re.compile(r"<!--|<(pre|script|style|table)(?=[\s>]|$)", re.IGNORECASE | re.ASCII)


class Line(NamedTuple):
    """A line that is not blank. `opens` is true where a top-level block or list item starts."""

    role: int
    start: int
    end: int
    opens: bool = False
    level: int = 0
    heading: str = ""


def scan(text: str, start: int = 0) -> Iterator[Line]:
    """Yields the lines from offset `start` on. A block that we exported is one END line."""
    ours = _exported(text, start) if _BEGIN in text else {}
    done = 0
    for line in _Scanner(text).lines(start):
        if line.start in ours:
            done = ours[line.start]
            yield Line(END, line.start, done, True)
        elif line.start >= done:
            yield line._replace(role=COMMENT) if line.role in (BEGIN, END) else line


def markers(text: str) -> list[Line]:
    """Lists the lines outside code that begin or end an exported block, paired or not."""
    return [line for line in _Scanner(text).lines(0) if line.role in (BEGIN, END)]


def _exported(text: str, start: int) -> dict[int, int]:
    """Maps each exported block's start to its end. One with no end may hold the user's text."""
    blocks, begun = {}, None
    for line in _Scanner(text).lines(start):
        if line.role == BEGIN:
            begun = line.start
        elif line.role == END and begun is not None:
            blocks[begun], begun = line.end, None
    return blocks


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.items: list[int] = []  # where the content of each open list item starts
        self.fence = ""
        self.fence_margin = 0
        self.fence_ends = 0  # how far lines without indent are known to lie inside the fence
        self.quoted_fence = ""
        self.paragraph = False
        self.raw_role, self.raw_ends = CODE, 0
        self.closers: dict[str, int | None] = {}  # where each next ends, so as to search once

    def lines(self, start: int) -> Iterator[Line]:
        done = start
        for match in _LINE.finditer(self.text, start):
            at, end = match.span()
            line = match[0]
            content = line.strip()
            if not content or end <= done:
                continue
            if at > done + 1:
                self.paragraph, self.quoted_fence = False, ""
            found = self._read(content, _indent(line), at, end)
            done = found.end
            yield found

    def _read(self, content: str, indent: int, at: int, end: int) -> Line:
        if self.fence and self._in_fence(content, indent, at):
            return Line(CODE, at, end)
        if indent < 4 and (content == _END or content.startswith(_BEGIN)):
            self.items, self.paragraph, self.raw_ends = [], False, 0
            return Line(END if content == _END else BEGIN, at, end, True)
        if at < self.raw_ends:
            return Line(self.raw_role, at, end)

        if self.paragraph and not _interrupts(content):
            return Line(TEXT, at, end)
        depth = bisect_right(self.items, indent)
        if indent - (self.items[depth - 1] if depth else 0) >= 4:
            if self.paragraph and not fences.opening(content):
                return Line(TEXT, at, end)
            if not self.paragraph:
                del self.items[depth:]
                return Line(CODE, at, end)
        del self.items[depth:]
        return self._open(content, indent, at, end)

    def _open(self, content: str, indent: int, at: int, end: int) -> Line:
        """Classifies a line that starts a block, at the top level or inside a list item."""
        top, continues = not self.items, self.paragraph
        self.paragraph = False
        if _RULER.match(content):
            return Line(TEXT, at, end)
        taken = 0
        while marker := _MARKER.match(content, taken):
            taken = marker.end()
            self.items.append(indent + taken + (not marker[0][-1].isspace()))
        content = content[taken:]
        if content.startswith(">"):
            return Line(self._quoted(content), at, end, top and (taken > 0 or not continues))
        self.quoted_fence = ""
        if fence := fences.opening(content):
            self.fence = fence
            self.fence_margin = indent + taken
            return Line(CODE, at, end, top)
        if (raw := _RAW.match(content)) and (role := self._raw(raw, content, at)) is not None:
            return Line(role, at, end, top)
        if atx := _ATX.match(content):
            if self.items or len(content) > MAX_HEADING:
                return Line(TEXT, at, end, top)
            words = content[atx.end() :].split()
            if words and not words[-1].strip("#"):
                words.pop()
            return Line(HEADING, at, end, True, len(atx[1]), " ".join(words))
        if not (self.items or continues or content[:1] in "<|" or len(content) > MAX_HEADING):
            underline = _UNDERLINE.match(self.text, end)
            if underline:
                level = 1 if underline[1][0] == "=" else 2
                return Line(HEADING, at, underline.end(), True, level, " ".join(content.split()))
        self.paragraph = bool(content)
        return Line(TEXT, at, end, top and (taken > 0 or not continues))

    def _in_fence(self, content: str, indent: int, at: int) -> bool:
        margin = self.items[-1] if self.items else 0
        if indent < max(margin + 4, self.fence_margin + 1) and fences.closes(self.fence, content):
            self.fence = ""
            return True
        if indent >= margin or at < self.fence_ends:
            return True
        # This line would end the list item, and the fence with it. It is only badly indented
        # if the next fence closes this one in the item's own margin.
        if mark := _FENCE_MARK.search(self.text, at):
            start = self.text.rfind("\n", 0, mark.start()) + 1
            line = _LINE.match(self.text, start)
            if line and _indent(line[0]) >= margin and fences.closes(self.fence, line[0].strip()):
                self.fence_ends = start
                return True
        self.fence = ""
        return False

    def _quoted(self, content: str) -> int:
        inner = content.lstrip("> \t")
        if self.quoted_fence:
            if fences.closes(self.quoted_fence, inner):
                self.quoted_fence = ""
            return CODE
        if fence := fences.opening(inner):
            self.quoted_fence = fence
            return CODE
        self.paragraph = True
        return TEXT

    def _raw(self, opening: re.Match[str], content: str, at: int) -> int | None:
        """Start a comment or an HTML element whose inside is not Markdown, if it ever ends."""
        closer = f"</{opening[1].lower()}>" if opening[1] else "-->"
        ends = self.closers.get(closer, 0)
        if ends is not None and ends <= at:
            closing = re.compile(closer, re.IGNORECASE).search(self.text, at)
            ends = self.closers[closer] = closing.end() if closing else None
        if ends is None:
            return None
        self.raw_role, self.raw_ends = CODE if opening[1] else COMMENT, ends
        return TEXT if content.partition("-->")[2] else self.raw_role


def _indent(line: str) -> int:
    if line[0] not in " \t\xa0":
        return 0
    return len(line[: len(line) - len(line.lstrip(" \t\xa0"))].expandtabs(4))


def _interrupts(content: str) -> bool:
    """Says whether a line starts a block even straight after a paragraph's line."""
    if content[0].isalpha():
        return False
    if content[0] == ">" or fences.opening(content):
        return True
    return any(pattern.match(content) for pattern in (_MARKER, _ATX, _RULER, _RAW))
