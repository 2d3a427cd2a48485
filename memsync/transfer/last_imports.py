"""Tells a file that was changed back to an earlier text from an old copy of it.

Both say what was imported before. The first must update its entry, and the second must not.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from memsync.brain.state import State, field, tidy_text
from memsync.errors import MemsyncError
from memsync.instructions.document import parse
from memsync.log.chains import now
from memsync.log.codec import digest
from memsync.log.tables import Table
from memsync.project.checkout import Checkout
from memsync.system import git

_MAX_COMMITS = 50
_SectionText = tuple[str, str, str]  # a section's title, text and status


class GitHistory:
    """Asks git about the files of one import, and caches the answers."""

    def __init__(self, checkout: Checkout) -> None:
        self.root = checkout.root
        run = cache(partial(git.run_text, self.root))
        self.git: Callable[..., str] = run if checkout.in_git else lambda *_: ""
        self._versions: dict[str, list[set[_SectionText]]] = {}

    def head(self) -> str:
        return self.git("rev-parse", "--verify", "--quiet", "HEAD")

    def has_turned_back(self, path: Path, commit: str, time: int) -> bool:
        """Whether git has gone to an older commit or another branch since that commit and time."""
        if not path.is_relative_to(self.root):
            return False
        if commit and self.git("merge-base", commit, "HEAD") != commit:
            return True
        elsewhere = ("--branches", "--glob=refs/stash*", "--not", "HEAD")
        since = f"--since=@{time // 1000}"
        return bool(self.git("rev-list", "-1", since, *elsewhere, "--", f":(literal){path}"))

    def versions(self, name: str, *, is_decision: bool) -> list[set[_SectionText]]:
        """Returns a Markdown file's sections in each of its latest commits, oldest first."""
        if name not in self._versions:
            found = self._versions[name] = []
            latest = ("rev-list", "--reverse", "--topo-order", f"-{_MAX_COMMITS}", "HEAD")
            for commit in self.git(*latest, "--", f":(literal){name}").split():
                text = self.git("cat-file", "blob", f"{commit}:{name}").replace("\r\n", "\n")
                with suppress(MemsyncError):
                    read = parse(text, name, decision=is_decision)
                    found.append(
                        {
                            (" > ".join(headings) or read.title, tidy_text(text), read.status)
                            for headings, text, _ in read.parts
                        }
                    )
        return self._versions[name]


class ImportedFile:
    """One file of an import. The local table `meta` keeps what it gave each entry last time."""

    def __init__(self, git_history: GitHistory, meta: Table, path: str | Path) -> None:
        self._git_history, self._meta, self._name = git_history, meta, path

    @property
    def _path(self) -> Path:
        return self._git_history.root / self._name

    def last(self, entry: str) -> tuple[bytes, ...]:
        """Returns the revisions that it last gave the entry, unless git put back an older file."""
        kept: Any = self._meta.load(self._key(entry))
        if not kept or self._git_history.has_turned_back(self._path, *kept[1:]):
            return ()
        return tuple(kept[0])

    def remember(self, entry: str, revisions: tuple[bytes, ...]) -> None:
        self._meta.save(self._key(entry), (revisions, self._git_history.head(), now()))

    def went_through(self, states: Sequence[State]) -> bool:
        """Whether the checkout's commits have had these versions of a section, in this order."""
        if not self._path.is_relative_to(self._git_history.root):
            return False
        name = self._path.relative_to(self._git_history.root).as_posix()
        versions = iter(
            self._git_history.versions(name, is_decision=states[-1]["kind"] == "decision")
        )
        wanted = [(s.get("title", ""), s["text"], field(s, "status")) for s in states]
        return all(any(said in version for version in versions) for said in wanted)

    def _key(self, entry: str) -> bytes:
        return b"imported" + digest("import", os.fsencode(self._path) + b"\0" + entry.encode(), 16)
