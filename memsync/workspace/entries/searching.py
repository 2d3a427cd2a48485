"""Opens only the part of a workspace that searches, which starts sooner than the whole."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memsync import workspace
from memsync.log.chains import Log
from memsync.workspace.checkout import locate
from memsync.workspace.entries.repo_entries import RepoEntries
from memsync.workspace.project import Progress

if TYPE_CHECKING:
    from memsync.workspace.entries.finding import Finding


def open_to_search(progress: Progress) -> Finding:
    """It takes the whole to set up a bot's checkout, or to finish an erase that was cut short."""
    if not (checkout := locate(".")).token:
        repo = RepoEntries(checkout)
        repo.look_ahead()  # first, so that it runs beside all that follows
        from memsync.workspace.entries.finding import Finding

        part = Finding(checkout, via="cli", progress=progress)
        part._repo = repo
        part._personal.scrub()
        with part._store.read() as txn:
            if Log(txn).meta.get(b"scrub") is None:
                return part
    return workspace.open(progress=progress)
