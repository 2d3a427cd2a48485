"""Checks the files, symbols and commands that entries name against the worktree."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from memsync.brain.entry import Entry
from memsync.brain.kinds import KINDS
from memsync.project.checkout import Checkout
from memsync.project.repo_entries import RepoEntries
from memsync.system import caches, gitignore
from memsync.system.git_folder import head_stamp
from memsync.validate import paths, symbols
from memsync.validate.claims import Claim, find_claims
from memsync.validate.commands import Invocation, Manifests, invocations
from memsync.validate.worktree import Worktree

_THOROUGH_BYTES, _QUICK_BYTES = 96 << 20, 1 << 20  # of old versions of files, to read from git
_NOTES_FORMAT = b"1"


class Doubt(NamedTuple):
    """Something that an entry says and the code does not bear out."""

    entry: Entry
    type: str
    name: str  # as the entry writes it
    line: int | None  # in its text, from 0
    message: str
    clue: str | None = None


def is_history(entry: Entry) -> bool:
    """Returns whether an entry is about the past or a plan: an episode, an ADR or a document."""
    is_episodic = entry.kind in KINDS and KINDS[entry.kind].memory == "episodic"
    return is_episodic or (entry.kind in ("decision", "resource") and bool(entry.source))


class Checker:
    """Finds doubts about entries, and looks each name up once however many entries have it.

    Unless it is `thorough`, it reads less history, and reuses the notes that earlier checks saved.
    """

    def __init__(
        self, checkout: Checkout, tree: Worktree, repo: RepoEntries, *, thorough: bool
    ) -> None:
        self._tree, self._repo, self._thorough = tree, repo, thorough
        self._notes = checkout.notes / "doubts"
        self._manifest_lacking = cache(Manifests(tree, _THOROUGH_BYTES if thorough else 0).lacking)
        self._missing = cache(partial(paths.find_missing, tree))
        self._matches_nothing = cache(partial(paths.matches_nothing, tree))
        self._is_indexed = cache(partial(symbols.is_indexed, tree))

    def doubts(self, entries: Iterable[Entry]) -> list[Doubt]:
        """Returns one doubt for each entry and missing name. Paths that git ignores raise none."""
        placed: list[tuple[Doubt, list[str]]] = []
        named: list[tuple[Entry, Claim, str]] = []
        for entry in entries:
            if entry.mode == "disable" or is_history(entry):
                continue
            placed += self._check_globs(entry)
            for claim in find_claims(entry.text):
                if claim.type != "symbol":
                    placed += self._check_claim(entry, claim)
                else:
                    parts = symbols.parts_of(claim)[-2:]
                    named += ((entry, claim, n) for n in parts if not self._is_indexed(n))
        asked = {place + end for _, places in placed for place in places for end in ("", "/")}
        ignored = {place.rstrip("/") for place in gitignore.ignored(self._tree.root, asked)}
        found = [doubt for doubt, places in placed if ignored.isdisjoint(places)]
        once: dict[tuple[str, str], Doubt] = {}
        for doubt in (*found, *(self._check_symbols(named) if named else ())):
            once.setdefault((doubt.entry.id, doubt.name), doubt)
        return list(once.values())

    def _check_globs(self, entry: Entry) -> Iterator[tuple[Doubt, list[str]]]:
        unmatched = [glob for glob in entry.files if self._matches_nothing(glob)]
        # `*.ts, *.tsx` belong together, so a wildcard is reported only if no glob matches.
        none_matches = len(unmatched) == sum(not glob.startswith("!") for glob in entry.files)
        for glob in unmatched:
            path = posixpath.normpath(glob.strip("/") or ".")
            if (none_matches or path in self._tree.historical.all) and not path.startswith(".."):
                gone = self._missing(Claim("link", path, 0, True), (".",))
                message = f"no file matches {glob}"
                yield Doubt(entry, "missing_file", glob, None, message, gone and gone.clue), [path]

    def _check_claim(self, entry: Entry, claim: Claim) -> Iterator[tuple[Doubt, list[str]]]:
        folder = posixpath.dirname(entry.source or "")
        is_inside = folder and not folder.startswith(("/", ".."))
        folders = (folder, entry.layer) if is_inside else (entry.layer,)
        for each in invocations(claim) if claim.type == "command" else [claim]:
            if isinstance(each, Invocation):
                if claim.is_firm and (manifest := self._manifest_lacking(each, entry.layer)):
                    what = {"make": "target", "just": "recipe"}.get(each.tool, "script")
                    message = f"{manifest} has no {what} {each.name} for {each.tool} to run"
                    yield Doubt(entry, "missing_command", each.name, claim.line, message), []
            elif gone := self._missing(each._replace(line=0), folders):
                type_ = "missing_command" if claim.type == "command" else "missing_file"
                message = f"{gone.path} does not exist"
                yield Doubt(entry, type_, gone.path, claim.line, message, gone.clue), gone.places

    def _check_symbols(self, named: list[tuple[Entry, Claim, str]]) -> Iterator[Doubt]:
        """Checks names that the index lacks, so a saved note is never used once a name is back."""
        tree = self._tree
        head = head_stamp(Path(tree.root)).hex()
        homes, sought, absent = self._load_notes(head)
        before = len(homes), len(sought), len(absent)
        if new := {name for _, _, name in named} - sought - homes.keys():
            homes |= symbols.once_defined(
                tree, new, _THOROUGH_BYTES if self._thorough else _QUICK_BYTES
            )
            sought |= new
        ours = [n for n in named if n[2] in homes or symbols.is_surely_ours(tree, *n[1:])]
        if new := {name for _, _, name in ours} - absent.keys():
            instruction_files = {each.source for each in self._repo.sections().values()}
            there = symbols.in_unindexed_files(tree, new, instruction_files)
            absent |= {name: name not in there for name in new}
        if before != (len(homes), len(sought), len(absent)):
            caches.save(self._notes, _NOTES_FORMAT, (head, homes, sorted(sought), absent))
        for entry, claim, name in ours:
            if absent[name]:
                clue = f"{name} was in {homes[name]}" if name in homes else None
                message = f"{claim.text} is not in the code"
                yield Doubt(entry, "missing_symbol", claim.text, claim.line, message, clue)

    def _load_notes(self, head: str) -> tuple[dict[str, str], set[str], dict[str, bool]]:
        """Returns where names were once defined and, as of this commit, two more saved results.

        Those are the names that were sought in history, and whether each is absent from all files.
        """
        if self._thorough or not (stored := caches.load(self._notes, _NOTES_FORMAT)):
            return {}, set(), {}
        noted, homes, sought, absent = stored
        return (homes, set(sought), absent) if noted == head else (homes, set(), {})
