"""After an erase, clears its text out of everything else that memsync keeps."""

from __future__ import annotations

from memsync.log.chains import Log
from memsync.workspace.project import Project
from memsync.workspace.team.remote_list import site_of


class Scrubbing(Project):
    def _scrub(self) -> None:
        """After an erase, here or by a teammate: leave its text in no view, cache or free page."""
        self._personal.scrub()
        with self._store.read() as txn:  # every command asks, so before anything is imported
            if Log(txn).meta.get(b"scrub") is None:
                return
        from memsync.sync.git import discard_mirrors
        from memsync.sync.replica import Replica
        from memsync.workspace.indexes import text_indexes

        def clear_views() -> None:
            with self._writing():
                pass
            text_indexes.scrub(self._store)
            discard_mirrors(site_of(self._checkout, self._store.folder / "git"))

        Replica(self._store).scrub(clear_views)
