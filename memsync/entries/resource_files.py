"""A text, Markdown or PDF file as a resource: its title, its text in parts, and its summary."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from memsync.brain.entry import clipped
from memsync.brain.state import MAX_TEXT, tidy_text
from memsync.entries import pdf
from memsync.errors import MemsyncError
from memsync.instructions import front_matter, markdown
from memsync.system.files import decode, read_bytes

_MAX_FILE_BYTES = 8 << 20
_MAX_PART_BYTES = MAX_TEXT - 512  # leaves room for the line that links the parts
_PART_LINE = re.compile(r"Part \d++ of \d++\.(?: Next: \[\[[^\]\n]++\]\])?\n\n")
_OPENING_LENGTH = 100_000  # characters in which a title and a summary are looked for
_MAX_TITLE, _MAX_SUMMARY, _MIN_SUMMARY = 300, 400, 200
# In these files a `#` starts a comment, so they are titled by their name.
_NO_HEADINGS = (".txt", ".text", ".log", ".csv", ".py", ".sh", ".toml", ".yaml", ".yml")
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？]")
_NOT_PROSE = ("<", "|", "![", "[![", "---", "===", "***", "[Page ")


def read(path: Path, name: str) -> tuple[str, str]:
    """Returns a file's title, which is empty if it has none, and all of its text."""
    data = read_bytes(path, _MAX_FILE_BYTES, name)
    is_named_pdf = path.suffix.lower() == ".pdf"
    if data.startswith(b"%PDF-") or (is_named_pdf and b"%PDF-" in data[:1024]):
        title, text = map(tidy_text, pdf.read(data, name))
        title = "" if title.lower() == "untitled" else _one_line(title)
        text = text if title in text else f"{title}\n\n{text}"
    elif is_named_pdf:
        raise MemsyncError("damaged_pdf", f"{name} is not a PDF", "download or export it again")
    else:
        text = tidy_text(decode(data, name))
        title = _title(text[:_OPENING_LENGTH], by_heading=path.suffix.lower() not in _NO_HEADINGS)
    if not text:
        raise MemsyncError("no_text", f"{name} is empty", "give a file that has text")
    return title, text


def parts(text: str) -> list[str]:
    """Splits the text into pieces that each fit an entry, between paragraphs where possible."""
    data, start, found = text.encode(), 0, []
    if len(data) <= MAX_TEXT:
        return [text]
    while len(data) - start > _MAX_PART_BYTES:
        end = start + _MAX_PART_BYTES
        while data[end] & 0xC0 == 0x80:  # inside a character
            end -= 1
        gaps = (
            data.rfind(gap, start + _MAX_PART_BYTES // 2, end) for gap in (b"\n\n", b"\n", b" ")
        )
        end = next((gap for gap in gaps if gap > 0), end)
        found.append(data[start:end])
        start = end
    return [tidy_text(each.decode()) for each in (*found, data[start:])]


def as_part(text: str, number: int, count: int, following: str | None) -> str:
    """Puts a part's number and link first, where no unclosed code fence can hide them."""
    link = f" Next: [[{following}]]" if following else ""
    return text if count == 1 else f"Part {number} of {count}.{link}\n\n{text}".rstrip()


def without_link(text: str) -> str:
    """Returns a part's text without the line that `as_part` added."""
    return text[line.end() :] if (line := _PART_LINE.match(text)) else text


def summary(text: str, title: str | None) -> str:
    """Returns the description in the front matter, or else the first sentences of prose."""
    text = without_link(text)[:_OPENING_LENGTH]
    fields, start = front_matter.split(text)
    prose = front_matter.scalar(fields, "description") or front_matter.scalar(fields, "summary")
    prose = prose or " ".join(_prose(text, start, title)) or text[start:]
    prose = " ".join(prose[: 4 * _MAX_SUMMARY].split())
    ends = [end.end() for end in _SENTENCE_END.finditer(prose + " ", 0, _MAX_SUMMARY)]
    end = next((end for end in ends if end >= _MIN_SUMMARY), None)
    return prose[:end] if end else clipped(prose, _MAX_SUMMARY)


def _prose(text: str, start: int, title: str | None) -> Iterator[str]:
    length = 0
    for line in markdown.scan(text, start):
        words = text[line.start : line.end].strip()
        if line.role == markdown.TEXT and words != title and not words.startswith(_NOT_PROSE):
            yield words
            if (length := length + len(words)) > _MAX_SUMMARY:
                return


def _title(text: str, *, by_heading: bool) -> str:
    fields, start = front_matter.split(text)
    headings = (line.heading for line in markdown.scan(text, start) if by_heading and line.heading)
    return _one_line(front_matter.scalar(fields, "title") or next(headings, ""))


def _one_line(title: str) -> str:
    return clipped(" ".join(title.split()), _MAX_TITLE)
