"""Full-text search of the past: today's indexes, overlaid in memory with the earlier texts."""

from __future__ import annotations

from memsync.brain.past import PastView
from memsync.log.store import Store
from memsync.project.index_feed import documents_of
from memsync.project.text_indexes import entry_indexes
from memsync.project.views import Views
from memsync.search import TextIndex
from memsync.search.scoring import row_of
from memsync.search.snapshot import Snapshot, Tail


def past_indexes(store: Store, views: Views) -> list[TextIndex]:
    """Returns an index for each of these past views that has any records."""
    past = [view for view in views if isinstance(view, PastView)]
    indexes = entry_indexes(store, Views(*(view.present for view in past)))
    return list(map(_PastIndex, indexes, (view for view in past if view.log.last)))


class _PastIndex(TextIndex):
    def __init__(self, present: TextIndex, view: PastView) -> None:
        super().__init__(present.folder)
        self._present = present
        self._tail: Tail = dict.fromkeys(view.earlier)
        for document in documents_of(filter(None, view.earlier.values())):
            self._tail[document.id] = row_of(document)

    def snapshot(self) -> Snapshot | None:
        found = self._present.snapshot()
        return found and found.with_changes(found.cursor, self._tail)
