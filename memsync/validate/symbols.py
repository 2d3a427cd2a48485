"""Checks whether a name is gone from the code. It is not if it is a word anywhere in it."""

from __future__ import annotations

import builtins
import re
from collections.abc import Collection

from memsync.code.languages import language_of
from memsync.code.sources import Unindexable, clean_source
from memsync.validate.claims import Claim
from memsync.validate.worktree import Worktree

_WORD_BYTES = bytes(
    c if chr(c).isascii() and (chr(c).isalnum() or c == 95) else 32 for c in range(256)
)
_DOCUMENT_PATH = re.compile(
    r"(?i)\.(?:md|mdx|mdc|rst|jsonl)$|(?:^|/)(?:changes|changelog|history|news)[^/]*$"
)
_LIBRARY_NAME = re.compile(
    r"use[A-Z]\w*|(?:set|clear)(?:Timeout|Interval)|parse(?:Int|Float)|to[A-Z]\w*|forEach|"
    r"structuredClone|(?:before|after)(?:Each|All)|(?:en|de)codeURI\w*|__\w+__"
)


def parts_of(claim: Claim) -> list[str]:
    return re.split(r"\.|::|#", claim.text.removesuffix("()"))


def is_indexed(tree: Worktree, name: str) -> bool:
    code = tree.code
    if code.defining(name) or code.using(name):
        return True
    lines = (line for path in code.mentioning(name) for line in code.lines(path) if name in line)
    return any(name.encode() in _words(line.encode()) for line in lines)


def is_surely_ours(tree: Worktree, claim: Claim, name: str) -> bool:
    """Returns whether a name that git never had is this project's. Most such are a library's."""
    *owners, last = parts_of(claim)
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
        found = (s for path in tree.code.defining(owners[-1]) for s in tree.code.symbols(path))
        return any(s.name == owners[-1] and not s.bases for s in found)
    is_joined = re.search(r"[a-z][A-Z]|[a-z]_[a-z]", name)
    return bool(is_joined) and claim.text.endswith("()")


def once_defined(tree: Worktree, names: Collection[str], budget: int) -> dict[str, str]:
    """Returns the file that last defined each name, reading at most `budget` bytes of history."""
    from memsync.code.extract import extract  # noqa: PLC0415 - loads tree_sitter

    wanted, found = {name.encode() for name in names}, {}
    for path, data in tree.old_versions(language_of, budget):
        if (here := _words_among(wanted, data)) and (language := language_of(path)):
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


def in_unindexed_files(
    tree: Worktree, names: Collection[str], instruction_files: Collection[str]
) -> set[str]:
    """Returns the names that are words in files which the index lacks.

    Documents and instruction files do not count, since they outlive what they describe.
    """
    wanted = {name.encode() for name in names}
    if any(map(language_of, tree.not_checked_out)):
        return set(names)
    for path in tree.files:
        if wanted and not (
            path in tree.code.paths or path in instruction_files or _DOCUMENT_PATH.search(path)
        ):
            wanted -= _words_among(wanted, (tree.text(path) or "").encode())
    return {name for name in names if name.encode() not in wanted}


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
