"""Tasks with known answers: a commit's subject, and the few functions that it touched."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pygit2

from memsync.code.extract import extract
from memsync.code.history import Commit
from memsync.code.languages import language_of
from memsync.code.sources import SIZE_LIMIT

SHORTEST_SUBJECT = 25
MOST_FUNCTIONS = 3
_MOST_FILES = 12


class Piece(NamedTuple):
    """Whole lines of a file: a function, a chunk or all of it."""

    path: str
    start_line: int
    end_line: int
    text: str
    name: str = ""
    comment: str = ""  # the one above it


class Answered(NamedTuple):
    commit: str
    subject: str
    functions: list[tuple[str, str]]  # each one's path and qualified name


def answered(root: Path, commits: Iterable[Commit], deadline: float) -> Iterator[Answered]:
    """Those of the commits that make a query, for as long as there is time."""
    repository = None
    for commit in commits:
        if time.thread_time() > deadline:
            return
        is_focused = len(commit.paths) <= _MOST_FILES and any(map(language_of, commit.paths))
        if is_focused and len(commit.summary) >= SHORTEST_SUBJECT:
            # The first commit has no parent, and a shallow or partial clone lacks objects.
            with suppress(pygit2.GitError, LookupError, ValueError, OSError):
                if repository is None:
                    repository = pygit2.Repository(root, pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
                if found := touched(repository[commit.id].peel(pygit2.Commit)):
                    yield Answered(commit.id, commit.summary, [each[:2] for each in found])


def touched(commit: pygit2.Commit) -> list[tuple[str, str, str]]:
    """The path, name and text of the innermost functions around the lines that it removed and
    added: none, if they are too many."""
    trees = commit.parents[0].tree, commit.tree
    diff = trees[0].diff_to_tree(trees[1], context_lines=0, interhunk_lines=0)
    diff.find_similar(pygit2.enums.DiffFind.FIND_RENAMES)
    found: dict[tuple[str, str], str] = {}
    for number, delta in enumerate(diff.deltas):
        path = delta.new_file.path
        if not language_of(path) or not (patch := diff[number]):
            continue
        hunks = patch.hunks
        removed = [n for h in hunks for n in range(h.old_start, h.old_start + h.old_lines)]
        added = [n for h in hunks for n in range(h.new_start, h.new_start + h.new_lines)]
        sides = (trees[0], delta.old_file.path, removed), (trees[1], path, added)
        for tree, name, lines in sides:
            if lines and isinstance(blob := tree[name], pygit2.Blob) and blob.size <= SIZE_LIMIT:
                holders = _holders(path, blob.data.replace(b"\r\n", b"\n"))
                found |= {(path, holders[n].name): holders[n].text for n in lines if n in holders}
        if len(found) > MOST_FUNCTIONS:
            return []
    return [(*key, text) for key, text in found.items()]


def functions_in(path: str, source: bytes) -> list[Piece]:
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
def _holders(path: str, source: bytes) -> dict[int, Piece]:
    return {
        line: function
        for function in functions_in(path, source.decode(errors="replace").encode())
        for line in range(function.start_line, function.end_line + 1)
    }
