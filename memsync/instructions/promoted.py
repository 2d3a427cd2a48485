"""Recognises an entry's text in an instruction file, where `promote` may have put it."""

from __future__ import annotations

import re

MARK = re.compile(r" ?<!-- memsync:([\w.-]{1,8}) -->")
SCOPE = "Scope: "  # starts the line that says where an entry applies


def mark(entry: str) -> str:
    """Returns the comment that names an entry, or "" for an id that would spell a marker."""
    comment = f"<!-- memsync:{entry[:8]} -->"
    is_safe = MARK.fullmatch(comment) and entry != "end" and not entry.startswith("begin")
    return comment if is_safe else ""


def comparable(text: str) -> str:
    """Strips what exporting changes from each line: escapes, blanks and the depth of headings."""
    lines = (" ".join(line.replace("\\", "").lstrip(" #").split()) for line in text.split("\n"))
    return "\n".join(["", *(line for line in lines if line.strip("=-`")), ""])


def is_part_of(section: str, entry: str) -> bool:
    """Says whether a section under an entry's mark holds nothing that the entry does not."""
    known = set(comparable(entry).split("\n"))
    return all(line in known or line.startswith(SCOPE) for line in comparable(section).split("\n"))
