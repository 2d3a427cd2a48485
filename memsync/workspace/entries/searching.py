"""Opens only the part of a workspace that searches, which starts sooner than the whole."""

from __future__ import annotations

from typing import Any

from memsync import workspace
from memsync.log.chains import Log
from memsync.workspace.checkout import Checkout, locate
from memsync.workspace.entries.finding import Finding
from memsync.workspace.entries.repo_entries import RepoEntries
from memsync.workspace.project import Progress
from memsync.workspace.results import Found


class _OneSearch(Finding):
    """Searches while a large tree is looked through, and again if an instruction file changed."""

    def __init__(self, checkout: Checkout, progress: Progress) -> None:
        self._repo = RepoEntries(checkout)
        self._was_right = self._repo.presume()  # it forks, so before any store is open
        super().__init__(checkout, via="cli", progress=progress)

    def _search(self, query: str, **how: Any) -> Found:
        found = super()._search(query, **how)
        self._repo.is_held = False
        if self._was_right is None or self._was_right():
            return found
        return super()._search(query, **how)


def open_to_search(progress: Progress) -> Finding:
    """It takes the whole to set up a bot's checkout, or to finish an erase that was cut short."""
    if not (checkout := locate(".")).token:
        part = _OneSearch(checkout, progress)
        part._personal.scrub()
        with part._store.read() as txn:
            if Log(txn).meta.get(b"scrub") is None:
                return part
    return workspace.open(progress=progress)
