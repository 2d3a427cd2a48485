"""Matching a file against an entry's globs: gitignore syntax, with negations applied last.

Globs come from teammates. Matching them a segment at a time keeps every pattern quick, where one
regular expression for the whole path could be made to backtrack for hours.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase


def matches(globs: Sequence[str], path: str) -> bool:
    wanted = [glob for glob in globs if not glob.startswith("!")]
    unwanted = [glob[1:] for glob in globs if glob.startswith("!")]
    parts = path.split("/")
    return (not wanted or any(_matches(glob, parts) for glob in wanted)) and not any(
        _matches(glob, parts) for glob in unwanted
    )


def _matches(glob: str, parts: list[str]) -> bool:
    body = glob.rstrip("/")
    segments = [segment for segment in body.split("/") if segment not in ("", ".")]
    if "/" not in body:
        segments.insert(0, "**")
    if segments[-1:] == ["**"]:  # what is inside a folder, and not the folder itself
        segments.append("*")
    reached = {0}  # how many of the path's parts the segments so far can cover
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            pattern = re.sub(r"\\(.)|\[\^", _as_fnmatch, segment)
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], pattern)}
        if not reached:
            return False
    # A glob that matches a folder matches all below it. One that ends in a slash needs a folder.
    return any(0 < n < len(parts) + (not glob.endswith("/")) for n in reached)


def _as_fnmatch(found: re.Match[str]) -> str:
    escaped = found[1]
    return "[!" if escaped is None else f"[{escaped}]" if escaped in "*?[" else escaped
