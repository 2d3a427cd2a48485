"""Sees whether an erase has left text to scrub. Every command asks, so this loads little."""

from __future__ import annotations

from memsync.log.chains import Log
from memsync.log.record import DROPPED
from memsync.project.project import Project
from memsync.project.stores import needs_scrub


def scrub_erased(project: Project) -> None:
    """Removes text that anyone on the team erased from every view, cache and free page."""
    has_copies = _has_dropped_records(project)
    if has_copies or project.personal.needs_scrub() or needs_scrub(project.store):
        from memsync.erase.cleanup import clean_up  # noqa: PLC0415 - loads yaml and sqlite3

        clean_up(project, has_copies=has_copies)


def _has_dropped_records(project: Project) -> bool:
    """Whether erased records are still held, which they are until their copies are removed."""
    with project.personal.reading() as personal, project.store.read() as txn:
        txns = [txn, personal.log.txn] if personal else [txn]
        return any(any(Log(each).meta.items(DROPPED)) for each in txns)
