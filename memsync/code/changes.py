"""Finds what differs between a commit and the worktree, staged or not."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from memsync.brain.diff import diff
from memsync.code import listing
from memsync.code.facts import Facts
from memsync.code.languages import language_of
from memsync.code.sources import SIZE_LIMIT, Unindexable, clean_source, read_source
from memsync.errors import MemsyncError
from memsync.system import git, git_folder, gitignore

_FILE_MODE = "100"  # not a link or a submodule
_COMMIT_ACTIONS = ("commit:", "commit (amend):", "commit (initial):")  # as the reflog has them
_MAX_REFLOG_ENTRIES = 30


class FileDiff:
    """One file, as it was at a baseline commit and as it is in the worktree.

    `before` and `after` are as `read_source` gives them, or None if the file is missing or skipped.
    """

    def __init__(self, root: str, path: str, old_path: str, old: bytes | None, *, existed: bool):
        self._root, self._old = root, old
        self.path, self.old_path = path, old_path  # they differ where git sees a rename
        self.existed = existed  # at the baseline, even if it cannot be read

    @cached_property
    def before(self) -> bytes | None:
        with suppress(Unindexable):
            return None if self._old is None else clean_source(self._old)
        return None

    @cached_property
    def after(self) -> bytes | None:
        with suppress(Unindexable):
            return read_source(self._root, self.path)
        return None

    @cached_property
    def facts_before(self) -> Facts | None:

        from memsync.code.extract import extract  # noqa: PLC0415 - loads tree_sitter

        language = language_of(self.old_path)
        return extract(language, self.before) if language and self.before is not None else None

    @cached_property
    def new_lines(self) -> frozenset[int]:
        """The numbers of the lines of `after` that were added or changed."""
        old, new = ((text or b"").decode().split("\n") for text in (self.before, self.after))
        if self.before is None:
            return frozenset(range(1, len(new) + 1))
        found: list[int] = []
        shift = 1
        for hunk in diff(old, new):
            found += range(hunk.start + shift, hunk.start + shift + len(hunk.lines))
            shift += len(hunk.lines) - (hunk.end - hunk.start)
        return frozenset(found)


def since(
    root: str, revision: str | None, ignore: Sequence[str] = (), only: Collection[str] = ()
) -> dict[str, FileDiff]:
    """Returns the changes by path. With no revision, no commit yet or no git, every file is new."""
    base = commit_named(root, revision) if revision is not None else None
    if base is None:
        paths = (path for path in listing.every_file(root, ignore) if not only or path in only)
        return {path: FileDiff(root, path, path, None, existed=False) for path in paths}
    found = _differing(root, base, [], gitignore.untracked_files(root))
    if only:  # not left to git, which would then miss a rename
        found = {path: old for path, old in found.items() if path in only or old.path in only}
    return _changes(root, found, ignore)


def staged(root: str) -> dict[str, FileDiff]:
    """Returns what git's index changes. In a hook, that is the index which is being committed."""
    index = (
        {"GIT_INDEX_FILE": os.environ["GIT_INDEX_FILE"]} if "GIT_INDEX_FILE" in os.environ else {}
    )
    asked = ["-C", root, "diff", "--cached", "--raw", "--no-abbrev", "-z", "-M"]
    with git.start(asked, git.environment() | index) as process:
        rows = list(_rows(os.fsdecode(process.communicate()[0])))
    found = _changes(root, {path: old for path, old, _ in rows}, (), keeps_all=True)
    with git.read_objects(root) as objects:
        for path, _, blob in (row for row in rows if row[0] in found):
            data = objects.read(blob, SIZE_LIMIT)
            found[path].after = FileDiff(root, path, path, data, existed=True).before
    return found


def among(root: str, paths: Collection[str], ignore: Sequence[str]) -> dict[str, FileDiff]:
    """Returns the changes since HEAD in `paths` alone, which must hold both names of a rename."""
    if not (named := [f":(literal){path}" for path in paths]):
        return {}
    others = git.run(root, "ls-files", "-z", "--others", "--exclude-standard", "--", *named)
    return _changes(root, _differing(root, "HEAD", named, (others or "").split("\0")[:-1]), ignore)


class _OldFile(NamedTuple):
    path: str
    blob: str | None  # None if there was no regular file


def _differing(root: str, base: str, named: list[str], untracked: list[str]) -> dict[str, _OldFile]:
    """Returns what each file that may differ from `base` was there, by its path today."""
    output = git.run(root, "diff-index", "-z", "-M", base, "--", *named) or ""
    found = {path: old for path, old, _ in _rows(output)}
    for path in untracked:
        found.setdefault(path, _OldFile(path, None))
    return found


def _rows(output: str) -> Iterator[tuple[str, _OldFile, str]]:
    """Reads git's raw diff: each file's path, what it was, and the id of its new content."""
    fields = iter(output.split("\0"))
    for header in filter(None, fields):
        mode, _, blob, new, status = header[1:].split()
        old_path = next(fields)
        path = next(fields) if status[0] in "RC" else old_path
        yield path, _OldFile(old_path, blob if mode.startswith(_FILE_MODE) else None), new


def _changes(
    root: str, found: dict[str, _OldFile], ignore: Sequence[str], *, keeps_all: bool = False
) -> dict[str, FileDiff]:
    changes = {}
    with git.read_objects(root) as objects:
        for path in listing.own_files(root, found, ignore):
            old_path, blob = found[path]
            old = objects.read(blob, SIZE_LIMIT) if blob else None
            change = FileDiff(root, path, old_path, old, existed=bool(blob))
            # Git goes by a file's times, and so also lists one that was only saved again.
            if keeps_all or path != old_path or not blob or change.before != change.after:
                changes[path] = change
    return changes


def committed_here(root: str, seen: str | None) -> tuple[str | None, set[str]]:
    """Returns the commit before those made here since HEAD was `seen`, and their paths.

    A switch, a pull or a merge moves HEAD too, but only the reflog tells them from a commit.
    """
    asked = [
        "log",
        "-g",
        f"-n{_MAX_REFLOG_ENTRIES}",
        "--no-show-signature",
        "--format=%H %gs",
        "HEAD",
    ]
    lines = (git.run(root, *asked, "--") or "").split("\n")
    moves = takewhile(lambda move: move[0] != seen, (line.partition(" ") for line in lines))
    own = [
        name for name, _, how in moves if how.startswith(_COMMIT_ACTIONS) and is_in_head(root, name)
    ]
    if not own:
        return None, set()
    listed = ["diff-tree", "--stdin", "--root", "-r", "-z", "--no-commit-id", "--name-only"]
    paths = (git.run(root, *listed, stdin="\n".join([*own, ""])) or "").split("\0")
    parent = git.run(root, "rev-parse", "--quiet", "--verify", f"{own[-1]}^")
    return (parent or "").strip() or None, set(filter(None, paths))


def is_in_head(root: str, commit: str) -> bool:
    """Tells whether a commit is HEAD or one of its ancestors."""
    return git.run(root, "merge-base", "--end-of-options", commit, "HEAD") == commit + "\n"


def commit_named(root: str, revision: str) -> str | None:
    """Returns a revision's commit id. An unknown one is an error, but a missing HEAD is None."""
    asked = ["rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
    name = git.run(root, *asked) if git_folder.in_git(root) and "\0" not in revision else None
    if not name and revision != "HEAD":
        message = f"git knows no commit {revision[:100]!r} here"
        raise MemsyncError("not_found", message, "give a branch or a commit; fetch it first")
    return name.strip() if name else None
