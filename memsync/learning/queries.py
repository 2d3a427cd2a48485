"""Makes tasks with known answers: a commit's subject, and the few functions that it touched."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memsync.code.extract import extract
from memsync.code.history import Commit
from memsync.code.languages import language_of
from memsync.code.sources import SIZE_LIMIT
from memsync.system import git

MIN_SUBJECT_CHARS = 25
_MAX_FUNCTIONS = 3
_MAX_FILES = 12
# A partial clone lacks most old files, and git's time to say so is not counted by the deadline.
_MAX_UNREADABLE_IN_A_ROW = 20
_HUNK_HEADER = re.compile(r"^@@ -([\d,]+) \+([\d,]+) @@", re.MULTILINE)


class Piece(NamedTuple):
    """Whole lines of a file: a function, a chunk or all of it."""

    path: str
    start_line: int
    end_line: int
    text: str
    name: str = ""
    comment: str = ""  # the comment above a function


class CommitTask(NamedTuple):
    """A commit's subject as a task, with the functions that it changed as the answer."""

    commit: str
    subject: str
    functions: list[tuple[str, str]]  # each one's path and qualified name


def commit_tasks(root: Path, commits: Iterable[Commit], deadline: float) -> Iterator[CommitTask]:
    """Yields a task for each small commit with a long enough subject, until the deadline."""
    unreadable = 0
    with git.read_objects(root) as objects:
        for commit in commits:
            if time.thread_time() > deadline or unreadable == _MAX_UNREADABLE_IN_A_ROW:
                return
            is_focused = len(commit.paths) <= _MAX_FILES and any(map(language_of, commit.paths))
            if is_focused and len(commit.summary) >= MIN_SUBJECT_CHARS:
                found = touched_functions(root, commit.id, objects)
                unreadable = unreadable + 1 if found is None else 0
                if found:
                    yield CommitTask(commit.id, commit.summary, [each[:2] for each in found])


def touched_functions(
    root: Path, commit: str, objects: git.ObjectReader
) -> list[tuple[str, str, str]] | None:
    """Returns the path, name and text of the innermost functions around a commit's changed lines.

    The list is empty if they are too many. Returns None if this clone lacks the commit's files.
    """
    options = ("-r", "-z", "-M", "--no-commit-id", "--raw", "-U0", "--full-index")
    diff = git.run(root, "diff-tree", *options, "--no-indent-heuristic", commit, fetch=False)
    if diff is None:
        return None
    found: dict[tuple[str, str], str] = {}
    for path, blob, lines in _changed_lines(diff):
        if lines and language_of(path) and (source := objects.read(blob, SIZE_LIMIT)):
            holders = _functions_by_line(path, source.replace(b"\r\n", b"\n"))
            found |= {(path, holders[n].name): holders[n].text for n in lines if n in holders}
        if len(found) > _MAX_FUNCTIONS:
            return []
    return [(*key, text) for key, text in found.items()]


def _changed_lines(diff: str) -> Iterator[tuple[str, str, list[int]]]:
    """Yields a path, a blob and line numbers in it: for each file those removed, then added."""
    listing, _, patch = diff.partition("\0\0")
    # A patch quotes odd paths, so each file's part is found by the ids of its two blobs.
    parts = re.split(r"(?m)^index (\w+\.\.\w+)", patch)
    hunks = dict(zip(parts[1::2], map(_HUNK_HEADER.findall, parts[2::2]), strict=True))
    fields = iter(listing.split("\0"))
    for header in filter(None, fields):
        _, _, old, new, status = header.split()
        path = next(fields)
        if status.startswith("R"):
            path = next(fields)
        for side, blob in enumerate((old, new)):
            lines: list[int] = []
            for hunk in hunks.get(f"{old}..{new}", ()):
                first, _, count = hunk[side].partition(",")
                lines += range(int(first), int(first) + int(count or 1))
            yield path, blob, lines


def functions_in(path: str, source: bytes) -> list[Piece]:
    """Parses a file, and returns its functions and methods."""
    lines, language = source.decode().split("\n"), language_of(path)
    return [
        Piece(
            path,
            symbol.start_line,
            symbol.end_line,
            "\n".join(lines[symbol.start_line - 1 : symbol.end_line]),
            symbol.qualified,
            "\n".join(lines[symbol.doc_line - 1 : symbol.start_line - 1]),
        )
        for symbol in (extract(language, source).symbols if language else ())
        if symbol.kind in ("function", "method")
    ]


@lru_cache(16)
def _functions_by_line(path: str, source: bytes) -> dict[int, Piece]:
    return {
        line: function
        for function in functions_in(path, source.decode(errors="replace").encode())
        for line in range(function.start_line, function.end_line + 1)
    }
