"""Replaces comments and the contents of strings with spaces, without parsing the source."""

from __future__ import annotations

import re
from functools import cache

# What is not closed runs to the end of its line or file, so that nothing is scanned twice.
_COMMENT = rb"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_QUOTED = rb""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_REGEX = (
    rb"/(?:(?<=[=(,:!&|?\[]/)|(?<=[=,:&|?>] /)|(?<=  /)|(?<=return /))(?![ >])"
    rb"(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?)++/?"
)
_SCRIPT = (_COMMENT, _QUOTED, rb"`(?:[^`\\]++|\\.)*+`?", _REGEX)
_COMMENTS_AND_STRINGS = {
    "typescript": _SCRIPT,
    "javascript": _SCRIPT,
    "python": (
        rb"#[^\n]*+",
        rb'"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?',
        rb"'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?",
        _QUOTED,
    ),
    "go": (_COMMENT, _QUOTED, rb"`[^`]*+`?"),
    "rust": (
        _COMMENT,
        rb'"(?<=r##").*?(?:"(?=##)|\Z)|"(?<=r#").*?(?:"(?=#)|\Z)|"(?<=r")[^"]*+"?',
        rb'"(?:[^"\\]++|\\.)*+"?',
        rb"'(?:[^'\\]|\\.)'",  # any other quote starts a lifetime, or holds nothing that misleads
    ),
}
LANGUAGES = tuple(_COMMENTS_AND_STRINGS)
_SPACES = b" " * 10 + b"\n" + b" " * 245


def blanked(source: bytes, language: str) -> bytes:
    """Blanks a source. Offsets and lines stay as they were, and a string keeps its outer quotes."""
    parts = _splitter(language).split(source)
    parts[1::2] = [
        part[:1] + part[1:-1].translate(_SPACES) + part[-1:]
        if part[0] in b"\"'`" and len(part) > 1
        else part.translate(_SPACES)
        for part in parts[1::2]
    ]
    return b"".join(parts)


@cache
def _splitter(language: str) -> re.Pattern[bytes]:
    return re.compile(b"(%s)" % b"|".join(_COMMENTS_AND_STRINGS[language]), re.DOTALL)
