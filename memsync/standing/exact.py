"""Tells that cited code is just as it was, with no parser, since a hook has no time for one."""

from __future__ import annotations

import os
import re
import zlib
from contextlib import suppress

from memsync.brain.evidence import Citation
from memsync.code.sources import Unindexable, read_file

_MAX_TRIES = 50  # lines that have the name


def lines_of(root: str, path: str) -> list[bytes] | None:
    """Returns a file's lines as they are on disk, or None if it is missing, a link or too large."""
    with suppress(OSError, Unindexable):
        return read_file(root, path).splitlines()
    return None


def name_parts(symbol: str) -> list[str]:
    """Splits `Type.name`, `Type::name` or `Type#name`. A private `#name` keeps its mark."""
    return re.split(r"\.|::|(?<=\w)#", symbol.removesuffix("()"))


def exact_lines(lines: list[bytes], symbol: str, first: int, last: int) -> tuple[str, int, int]:
    """Returns a citation's `exact`, `lines` and `lead`, for lines that are numbered from 1.

    They take in the line before and the next one with text, since what is added there may belong
    to the symbol. With no lines, they are the whole file.
    """
    if not (symbol and first):
        return _checksum(lines), 0, 0
    padded, name = [b"", *lines, b"."], name_parts(symbol)[-1].encode()
    end = next((n for n in range(last + 1, len(padded)) if padded[n].strip()), last)
    part = padded[first - 1 : end + 1]
    return _checksum(part), len(part), next((n for n, line in enumerate(part) if name in line), 0)


def is_untouched(root: str, citation: Citation, lines: list[bytes] | None) -> bool:
    """Says whether the `lines` of the cited file surely have the code. If not, they still may."""
    if citation.type == "folder":
        return os.path.isdir(f"{root}/{citation.path}")
    if lines is None or not citation.lines:
        return lines is not None and (citation.is_loose or _checksum(lines) == citation.exact)
    padded, name = [b"", *lines, b"."], name_parts(citation.symbol)[-1].encode()
    starts = [n - citation.lead for n, line in enumerate(padded) if name in line][:_MAX_TRIES]
    return any(_checksum(padded[n : n + citation.lines]) == citation.exact for n in starts)


def _checksum(lines: list[bytes]) -> str:
    data = b"\n".join(lines)
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
