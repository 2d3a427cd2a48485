"""Reads the worktree's files and git's history of them, each part when it is first needed."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from memsync.brain.layers import layers_above
from memsync.code import listing
from memsync.code.history import History
from memsync.code.sources import SIZE_LIMIT
from memsync.code.view import CodeView
from memsync.errors import MemsyncError
from memsync.system import git, git_folder
from memsync.system.files import read_text

_MIN_COMMITS = 20  # a repository with fewer is young


class PathSet:
    """A set of files and their folders, which can be searched by how a path ends."""

    def __init__(self, files: list[str]) -> None:
        self.all = set(files)
        for path in files:
            while (path := path.rpartition("/")[0]) and path not in self.all:
                self.all.add(path)
        self._by_name: dict[str, list[str]] = {}
        for path in self.all:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)

    def ending_with(self, tail: str) -> list[str]:
        named = self._by_name.get(tail.rpartition("/")[2], ())
        return sorted(path for path in named if f"/{path}".endswith(f"/{tail}"))


class Worktree:
    """The files that a checkout has now, and those that it once had."""

    def __init__(self, code: CodeView, history: History) -> None:
        self.code, self.root, self.history = code, code.root, history

    def has(self, path: str) -> bool:
        """Returns whether a path exists. Links are not followed, so any path through one does."""
        places = (f"{self.root}/{each}" for each in layers_above(path)[1:])
        return os.path.lexists(f"{self.root}/{path}") or any(map(os.path.islink, places))

    def text(self, path: str) -> str | None:
        place = Path(self.root, path)
        with suppress(MemsyncError):
            if os.path.realpath(place).startswith(self.root + os.sep):
                return read_text(place, SIZE_LIMIT)
        return None

    @cached_property
    def touched(self) -> Mapping[str, Sequence[str]]:
        return self.history.touched()

    @cached_property
    def is_young(self) -> bool:
        """Whether history is too short to vouch for a name. A shallow clone is never young."""
        return len(self.history.commits()) < _MIN_COMMITS and not self.is_shallow

    @cached_property
    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository") == "true\n"

    @cached_property
    def not_checked_out(self) -> set[str]:
        """The paths that a sparse checkout leaves out, and submodules."""
        rows = (self._git("ls-files", "-z", "-t", "--stage") or "").split("\0")
        return {row.partition("\t")[2] for row in rows if row[:1] == "S" or row[2:8] == "160000"}

    @cached_property
    def files(self) -> list[str]:
        return [path for path in self._listed if path not in self._deleted]

    @cached_property
    def indexed(self) -> PathSet:
        """The part of `current` that the code index has, which needs no call to git."""
        return PathSet(list(self.code.paths))

    @cached_property
    def current(self) -> PathSet:
        return PathSet(self.files)

    @cached_property
    def historical(self) -> PathSet:
        """The paths that recent commits touched, and those deleted or moved since."""
        touched = {path for paths in self.touched.values() for path in paths}
        return PathSet([*touched, *self._deleted, *self.moves, *self._staged])

    @cached_property
    def moves(self) -> Mapping[str, str]:
        return {**self.history.renames(), **{a: b for a, b in self._staged.items() if b}}

    def old_versions(
        self, wanted: Callable[[str], object], budget: int
    ) -> Iterator[tuple[str, bytes]]:
        """Yields old versions of files, newest first, skipping most of one that often changes."""
        from memsync.code import changes  # noqa: PLC0415 - loads tree_sitter, which packets avoid

        for change in changes.since(self.root, "HEAD").values():
            if wanted(change.old_path) and change.before:
                yield change.old_path, change.before
        seen: Counter[str] = Counter()
        with git.read_objects(self.root) as objects:
            for commit, paths in self.touched.items():
                for path in filter(wanted, paths):
                    seen[path] += 1
                    if seen[path] > 8 and seen[path] % 8:
                        continue
                    if data := objects.read(f"{commit}^:{path}", SIZE_LIMIT):
                        budget -= len(data)
                        yield path, data
                    if budget < 0:
                        return

    @cached_property
    def _listed(self) -> list[str]:
        return listing.every_file(self.root, ())

    @cached_property
    def _deleted(self) -> set[str]:
        return set((self._git("ls-files", "-z", "--deleted") or "").split("\0")) - {""}

    @cached_property
    def _staged(self) -> dict[str, str]:
        """The new path of each file that left git's index, or "" if it was deleted."""
        asked = ("--cached", "-z", "-M100%", "--name-status", "--diff-filter=DR", "HEAD", "--")
        fields = iter((self._git("diff-index", *asked) or "").split("\0"))
        return {next(fields): next(fields) if it[0] == "R" else "" for it in fields if it}

    def _git(self, *arguments: str) -> str | None:
        return git.run(self.root, *arguments) if git_folder.in_git(self.root) else None
