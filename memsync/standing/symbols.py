"""Checks whether a name is gone from the code. It is not if it is a word anywhere in it."""

from __future__ import annotations

import builtins
import re
from collections.abc import Collection, Iterable, Mapping

from memsync.code.languages import language_of
from memsync.code.sources import Unindexable, clean_source
from memsync.standing.claims import Claim
from memsync.standing.exact import name_parts
from memsync.standing.worktree import Worktree

_WORD_BYTES = bytes(
    c if chr(c).isascii() and (chr(c).isalnum() or c == 95) else 32 for c in range(256)
)
_LIBRARY_NAME = re.compile(
    r"use[A-Z]\w*|(?:set|clear)(?:Timeout|Interval)|parse(?:Int|Float)|to[A-Z]\w*|forEach|"
    r"structuredClone|(?:before|after)(?:Each|All)|(?:en|de)codeURI\w*|__\w+__"
)


def is_surely_ours(tree: Worktree, claim: Claim, name: str) -> bool:
    """Returns whether a name that git never had is this project's. Most such are a library's."""
    *owners, last = name_parts(claim.text)
    if (
        not claim.is_firm
        or name != last
        or _LIBRARY_NAME.fullmatch(name)
        or hasattr(builtins, name)
    ):
        return False
    if not (tree.is_young or tree.is_shallow):
        return False
    if owners:
        return _is_plain_class(tree, owners[-1])
    is_joined = re.search(r"[a-z][A-Z]|[a-z]_[a-z]", name)
    return bool(is_joined) and claim.text.endswith("()")


def _is_plain_class(tree: Worktree, name: str) -> bool:
    """Returns whether a class of that name is defined here, and inherits nothing."""
    pattern = rb"\b(?:class|struct|enum|interface) %b\s*(?::\s*\n|\{)" % name.encode()
    return any(re.search(pattern, tree.data(path) or b"") for path in tree.files_with([name]))


def once_defined(tree: Worktree, names: Collection[str], budget: int) -> dict[str, str]:
    """Returns the file that last defined each name, reading at most `budget` bytes of history."""
    wanted, found = {name.encode() for name in names}, {}
    for path, data in tree.old_versions(language_of, budget):
        if (here := _words_among(wanted, data)) and (language := language_of(path)):
            from memsync.code.extract import extract  # noqa: PLC0415 - loads tree_sitter

            try:
                facts = extract(language, clean_source(data))
            except Unindexable:
                continue
            for name in here & {symbol.name.encode() for symbol in facts.symbols}:
                found[name.decode()] = path
                wanted.remove(name)
            # What comes from a package is not ours, and is not looked for again.
            outside = (each for each in facts.imports if each.module.partition(".")[0])
            wanted -= {e.name.encode() for e in outside if not _is_ours(tree, e.module)}
            if not wanted:
                break
    return found


def homes_of(
    tree: Worktree, names: Collection[str], hints: Mapping[str, str], skipped: Collection[str]
) -> dict[str, str]:
    """Returns a file that has each name as a word. It tries the files in `hints` first."""
    wanted, homes = {name.encode() for name in names}, dict[str, str]()

    def look_in(paths: Iterable[str]) -> None:
        for path in paths:
            found = (
                _words_among(wanted, tree.data(path) or b"")
                if wanted and path not in skipped
                else set()
            )
            homes.update((name.decode(), path) for name in found)
            wanted.difference_update(found)

    look_in({hints[name] for name in names if name in hints})
    if wanted:
        look_in(tree.files_with([name.decode() for name in wanted]))
    if wanted and any(map(language_of, tree.not_checked_out)):
        homes |= {name.decode(): "." for name in wanted}
    return homes


def _is_ours(tree: Worktree, module: str) -> bool:
    first = re.split(r"[./:]", module)[0]
    return first in ("crate", "super", "self", "@", "~") or any(
        names.ending_with(first) or names.ending_with(f"{first}.py")
        for names in (tree.current, tree.historical)
    )


def _words_among(wanted: set[bytes], data: bytes) -> set[bytes]:
    if len(wanted) < 8 and not any(name in data for name in wanted):
        return set()
    return wanted.intersection(_words(data))


def _words(data: bytes) -> list[bytes]:
    return data.translate(_WORD_BYTES).split()
