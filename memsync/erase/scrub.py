"""After an erase, clears its text out of everything else that memsync keeps."""

from __future__ import annotations

from memsync.log.chains import Log
from memsync.log.record import DROPPED
from memsync.project import text_indexes
from memsync.project.project import Project
from memsync.team.remote_list import site_of


def scrub_erased(project: Project) -> None:
    """After an erase, here or by a teammate: leave its text in no view, cache or free page."""
    _remove_copies(project)
    project.personal.scrub(text_indexes.scrub)
    with project.store.read() as txn:  # every command asks, so before anything is imported
        if Log(txn).meta.get(b"scrub") is None:
            return
    from memsync.sync.git_transport import discard_mirrors  # noqa: PLC0415 - loads logging
    from memsync.sync.replica import Replica  # noqa: PLC0415 - loads logging

    def clear_views() -> None:
        with project.writing():
            pass
        text_indexes.scrub(project.store)
        discard_mirrors(site_of(project.checkout, project.store.folder / "git"))

    Replica(project.store).scrub(clear_views)


def _remove_copies(project: Project) -> None:
    """The first half of a scrub, which may write to the team's log."""
    with project.personal.reading() as personal, project.store.read() as txn:
        txns = [txn, personal.log.txn] if personal else [txn]
        if not any(any(Log(each).meta.items(DROPPED)) for each in txns):
            return
    from memsync.erase.copies import remove_copies  # noqa: PLC0415 - loads yaml

    remove_copies(project)
