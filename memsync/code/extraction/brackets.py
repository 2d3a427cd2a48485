"""Repairs Python with an unclosed bracket, common in mid-edit, which its grammar cannot parse."""

from __future__ import annotations

import re

_TOKEN = (
    rb"(?ms)#[^\n]*|\"\"\"(?:\\.|.)*?(?:\"\"\"|\Z)|'''(?:\\.|.)*?(?:'''|\Z)"
    rb"|\"(?:\\.|[^\"\\\n])*+\"?|'(?:\\.|[^'\\\n])*+'?"
    rb"|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<start>^[ \t]*+(?:async[ ]++)?(?:def|class)[ ])"
)


def without_open_brackets(source: bytes) -> bytes:
    """Blanks each bracket that is still open where a definition starts."""
    mended = bytearray(source)
    opened: list[int] = []
    for token in re.finditer(_TOKEN, source):
        if token.lastgroup == "open":
            opened.append(token.start())
        elif token.lastgroup == "close":
            del opened[-1:]
        while opened and token.lastgroup == "start":
            mended[opened.pop()] = ord(" ")
    return bytes(mended)
