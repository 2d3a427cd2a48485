"""The `validate` command, which reports each doubt about an entry as a `Flaw`."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

from memsync.agents.rulebook import Source, rules_of
from memsync.brain.entry import Entry
from memsync.code.history import History
from memsync.code.index import CodeIndex
from memsync.code.view import CodeView
from memsync.instructions.formats import classify
from memsync.project import settings
from memsync.project.checkout import Checkout, locate
from memsync.project.project import Progress, Project
from memsync.project.repo_entries import RepoEntries
from memsync.project.results import Flaw
from memsync.validate.checker import Checker, Doubt
from memsync.validate.conventions import contradicted_conventions
from memsync.validate.worktree import Worktree


def validate_entries(project: Project) -> list[Flaw]:
    """Checks the active entries and the instruction files against the code."""
    with project.reading_without_personal() as views:  # a personal entry is not about this code
        entries = [project.entry_in_checkout(view, row) for view, row in views.active()]
    return _find_flaws(
        project.checkout, project.code_index, project.repo_entries, entries, project.progress
    )


def validate_instruction_files(path: str, progress: Progress) -> list[Flaw]:
    """Checks only the instruction files, in a checkout with no store. It writes nothing there."""
    checkout, nowhere = locate(path), Path(os.devnull)  # so that every index stays in memory
    checkout = checkout._replace(clone=checkout.clone._replace(cache=nowhere), local=nowhere)
    index = CodeIndex(checkout.root, checkout.cache, checkout.main_cache)
    return _find_flaws(checkout, index, RepoEntries(checkout), [], progress)


def _find_flaws(
    checkout: Checkout, index: CodeIndex, repo: RepoEntries, stored: list[Entry], progress: Progress
) -> list[Flaw]:
    chosen = settings.load(checkout)
    rules = rules_of("conventions", map(Source._make, chosen.texts()), chosen["rules.off"])
    repo.refresh()
    sections = repo.sections()
    entries = stored + [repo.entry(id_) for id_, s in sections.items() if s.status == "active"]
    order = {entry.id: number for number, entry in enumerate(entries)}

    def check(view: CodeView, _: int) -> list[Flaw]:
        tree = Worktree(view, History(checkout.root, checkout.cache))
        found = Checker(checkout, tree, repo, thorough=True).doubts(entries)
        found += contradicted_conventions(view, rules, entries)
        found.sort(key=lambda doubt: (order[doubt.entry.id], doubt.line or 0))
        lines = cache(lambda path: (tree.text(path) or "").split("\n"))

        def flaw(doubt: Doubt) -> Flaw:
            entry, where = doubt.entry, ""
            advice = f"`memsync edit {entry.id[:8]}` or `memsync archive {entry.id[:8]}`"
            if entry.scope == "repo":
                section = sections[entry.id]
                line = _line_of(doubt, section.line, lines(section.source))
                where, advice = f"{section.source}:{line}: ", ""
            message = where + "; ".join(filter(None, (doubt.message, doubt.clue)))
            return Flaw(type=doubt.type, id=entry.id, message=message, suggestion=advice or None)

        return [flaw(doubt) for doubt in found]

    unread = [
        Flaw(type="unread_file", id=None, message=f"{path} was not checked: {reason}")
        for path, reason in repo.skipped()
        if classify(path) and not (file := checkout.root / path).is_symlink() and file.is_file()
    ]
    return unread + index.read(check, chosen["index.ignore"], progress)


def _line_of(doubt: Doubt, start: int, lines: list[str]) -> int:
    """Returns a doubt's line in its file, by searching: a section's text leaves some lines out."""
    if doubt.line is None:  # a glob, in the front matter
        wanted, first = doubt.name.rpartition("/")[2], 0
    else:
        wanted, first = doubt.entry.text.split("\n")[doubt.line].strip(), start - 1
    return next((n + 1 for n in range(first, len(lines)) if wanted in lines[n]), start)
