"""Holds entries against the worktree, asking each question once however many entries raise it."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from memsync.brain.entry import Entry
from memsync.brain.kinds import KINDS
from memsync.system import caches, gitignore
from memsync.system.git_folder import head_stamp
from memsync.validate import paths, symbols
from memsync.validate.claims import Claim, claims
from memsync.validate.commands import Manifests, Run, runs
from memsync.validate.worktree import Worktree

_THOROUGH, _QUICK = 96 << 20, 1 << 20  # bytes of former files to read
_NOTES_FORMAT = b"1"


class Doubt(NamedTuple):
    entry: Entry
    type: str
    name: str  # as the entry has it
    line: int | None  # in its text, from 0
    message: str
    clue: str | None = None


def is_history(entry: Entry) -> bool:
    """It says how things were, or will be. From a file, it is an ADR or a document."""
    is_episodic = entry.kind in KINDS and KINDS[entry.kind].memory == "episodic"
    return is_episodic or (entry.kind in ("decision", "resource") and bool(entry.source))


class Checker:
    """Unless it is `thorough`, it leans on what earlier checks noted in the file `notes`."""

    def __init__(
        self, tree: Worktree, guides: Callable[[], Collection[str]], notes: Path, *, thorough: bool
    ) -> None:
        self._tree, self._guides, self._notes, self._thorough = tree, guides, notes, thorough
        self._lacking = cache(Manifests(tree, _THOROUGH * thorough).lacking)
        self._missing = cache(partial(paths.missing, tree))
        self._is_idle = cache(partial(paths.is_idle, tree))
        self._is_indexed = cache(partial(symbols.is_indexed, tree))

    def doubts(self, entries: Iterable[Entry]) -> list[Doubt]:
        placed: list[tuple[Doubt, list[str]]] = []
        named: list[tuple[Entry, Claim, str]] = []
        for entry in entries:
            if entry.mode == "disable" or is_history(entry):
                continue
            placed += self._of_globs(entry)
            for claim in claims(entry.text):
                if claim.type != "symbol":
                    placed += self._of_claim(entry, claim)
                else:
                    parts = symbols.parts_of(claim)[-2:]
                    named += ((entry, claim, n) for n in parts if not self._is_indexed(n))
        asked = {place + end for _, places in placed for place in places for end in ("", "/")}
        ignored = {place.rstrip("/") for place in gitignore.ignored(self._tree.root, asked)}
        found = [doubt for doubt, places in placed if ignored.isdisjoint(places)]
        once: dict[tuple[str, str], Doubt] = {}
        for doubt in (*found, *(self._of_symbols(named) if named else ())):
            once.setdefault((doubt.entry.id, doubt.name), doubt)
        return list(once.values())

    def _of_globs(self, entry: Entry) -> Iterator[tuple[Doubt, list[str]]]:
        idle = [glob for glob in entry.files if self._is_idle(glob)]
        # `*.ts, *.tsx` is one thought, so a wildcard counts only if nothing else matches.
        is_dead = len(idle) == sum(not glob.startswith("!") for glob in entry.files)
        for glob in idle:
            path = posixpath.normpath(glob.strip("/") or ".")
            if (is_dead or path in self._tree.once.all) and not path.startswith(".."):
                gone = self._missing(Claim("link", path, 0, True), (".",))
                message = f"no file matches {glob}"
                yield Doubt(entry, "missing_file", glob, None, message, gone and gone.went), [path]

    def _of_claim(self, entry: Entry, claim: Claim) -> Iterator[tuple[Doubt, list[str]]]:
        folder = posixpath.dirname(entry.source or "")
        is_inside = folder and not folder.startswith(("/", ".."))
        folders = (folder, entry.layer) if is_inside else (entry.layer,)
        for each in runs(claim) if claim.type == "command" else [claim]:
            if isinstance(each, Run):
                if claim.is_firm and (manifest := self._lacking(each, entry.layer)):
                    what = {"make": "target", "just": "recipe"}.get(each.tool, "script")
                    message = f"{manifest} has no {what} {each.name} for {each.tool} to run"
                    yield Doubt(entry, "missing_command", each.name, claim.line, message), []
            elif gone := self._missing(each._replace(line=0), folders):
                type_ = "missing_command" if claim.type == "command" else "missing_file"
                message = f"{gone.path} does not exist"
                yield Doubt(entry, type_, gone.path, claim.line, message, gone.went), gone.places

    def _of_symbols(self, named: list[tuple[Entry, Claim, str]]) -> Iterator[Doubt]:
        """The index has none of these names, so a note on one cannot outlast its return."""
        tree = self._tree
        head = head_stamp(Path(tree.root)).hex()
        homes, sought, absent = self._noted(head)
        before = len(homes), len(sought), len(absent)
        if new := {name for _, _, name in named} - sought - homes.keys():
            homes |= symbols.once_defined(tree, new, _THOROUGH if self._thorough else _QUICK)
            sought |= new
        ours = [n for n in named if n[2] in homes or symbols.is_surely_ours(tree, *n[1:])]
        if new := {name for _, _, name in ours} - absent.keys():
            there = symbols.elsewhere(tree, new, self._guides())
            absent |= {name: name not in there for name in new}
        if before != (len(homes), len(sought), len(absent)):
            caches.save(self._notes, _NOTES_FORMAT, (head, homes, sorted(sought), absent))
        for entry, claim, name in ours:
            if absent[name]:
                clue = f"{name} was in {homes[name]}" if name in homes else None
                message = f"{claim.text} is not in the code"
                yield Doubt(entry, "missing_symbol", claim.text, claim.line, message, clue)

    def _noted(self, head: str) -> tuple[dict[str, str], set[str], dict[str, bool]]:
        """Where names once were; and as of this commit, those sought and those in no other file."""
        if self._thorough or not (stored := caches.load(self._notes, _NOTES_FORMAT)):
            return {}, set(), {}
        noted, homes, sought, absent = stored
        return (homes, set(sought), absent) if noted == head else (homes, set(), {})
