"""Matches what entries forbid. Patterns come from teammates, so they run on RE2, in linear time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache

import re2

from memsync.brain.entry import Entry
from memsync.brain.globs import matches
from memsync.brain.moves import is_within
from memsync.errors import MemsyncError
from memsync.project.checkout import Checkout
from memsync.standing.worktree import Worktree

_MAX_MEMORY = 8 << 20
# Lines with nothing in common. A pattern that matches most of them forbids nothing in particular.
_UNRELATED = (b"x = 1", b"  return total;", b"git status", b"# Note", b"ls", b"</div>", b"LIMIT")


def check_pattern(pattern: str) -> None:
    """Refuses a pattern that does not compile, or that matches everything."""
    try:
        search = _compiled(pattern).search
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if error.args else "it is too large"
        hint = "patterns are RE2's: no lookaround or backreference, and \\( for a bracket"
        raise MemsyncError(
            "invalid", f"the pattern {pattern!r} does not compile: {cause}", hint
        ) from None
    if search(b"") or sum(bool(search(line)) for line in _UNRELATED) > len(_UNRELATED) - 2:
        hint = "give the text to forbid, such as 'console\\.log\\('"
        raise MemsyncError("invalid", f"the pattern {pattern!r} matches everything", hint)


def forbidden_lines(entry: Entry, lines: Iterable[tuple[int, str]]) -> Iterator[int]:
    """Yields the numbers of the lines that break an entry. A copy of its own text does not."""
    searches = [each.search for each in _usable(entry.forbid)]
    own = [line.strip() for line in entry.text.split("\n") if len(line.split()) > 3]
    for number, line in lines if searches else ():
        data = line.encode(errors="replace")
        if any(search(data) for search in searches) and not any(each in line for each in own):
            yield number


def forbids_command(entry: Entry, commands: Iterable[str]) -> bool:
    searches = [each.search for each in _usable(entry.forbid_command)]
    return any(search(each.encode(errors="replace")) for each in commands for search in searches)


def count_matches(checkout: Checkout, entry: Entry) -> int:
    """Counts the lines in the entry's layer and globs that its patterns match today."""
    tree, count = Worktree(checkout), 0
    for path in tree.files:
        if is_within(path, entry.layer) and matches(entry.files, path):
            data = (tree.data(path) or b"").replace(b"\r\n", b"\n")
            if b"\0" not in data and any(each.search(data) for each in _usable(entry.forbid)):
                lines = enumerate(data.decode(errors="replace").split("\n"))
                count += sum(1 for _ in forbidden_lines(entry, lines))
    return count


@cache
def _usable(patterns: tuple[str, ...]) -> list[re.Pattern[bytes]]:
    """Compiles patterns, and skips any that should have been refused: a backup can bring one."""
    usable = []
    for pattern in patterns:
        try:
            check_pattern(pattern)
            usable.append(_compiled(pattern))
        except MemsyncError:
            continue
    return usable


def _compiled(pattern: str) -> re.Pattern[bytes]:
    options = re2.Options()
    options.log_errors, options.max_mem = False, _MAX_MEMORY
    compiled: re.Pattern[bytes] = re2.compile(b"(?m)" + pattern.encode(), options)
    return compiled
