"""Reads the entries as they are now, or as they stood at an earlier time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from memsync.brain import lifecycle
from memsync.brain.past import PastView
from memsync.brain.view import Row, View
from memsync.entries.past_search import past_indexes
from memsync.entries.tiers import Tiers
from memsync.errors import MemsyncError
from memsync.instructions import Section
from memsync.log.chains import now
from memsync.project.checkout import Checkout
from memsync.project.project import Project, find_by_id
from memsync.project.repo_entries import RepoEntries
from memsync.project.text_indexes import entry_indexes, repo_index
from memsync.project.times import parse_end_time
from memsync.project.views import Views
from memsync.search import TextIndex
from memsync.standing.marks import Marks, Shown


class Reader:
    """Reads the present or, with `as_of`, the past. It has no way to write.

    The past is what had been written by then or, if `known`, what had arrived on this machine.
    It has no instruction files, since git keeps their history.
    """

    def __init__(self, project: Project, as_of: str | None = None, known: bool = False) -> None:
        if known and as_of is None:
            raise MemsyncError("invalid", "--known needs a time", "add --as-of, as in --as-of 3d")
        self._project, self._known = project, known
        self._moment = None if as_of is None else parse_end_time(as_of)
        self.is_past = as_of is not None
        self.repo_entries = _NoFiles(project.checkout) if self.is_past else project.repo_entries

    @contextmanager
    def views(self) -> Iterator[Views]:
        """Opens a read transaction over the entries as they are, or were."""
        with self._project.reading() as views:
            if self._moment is None:
                yield views
            else:
                yield Views(*(PastView(view, self._moment, known=self._known) for view in views))

    def marked(self, views: Views, entries: Iterable[Shown]) -> list[Shown]:
        """Gives entries their standing. The past has none, since the code is today's."""
        return list(entries) if self.is_past else Marks(self._project, views).of(entries)

    def lookup(self, views: Views, typed: str) -> tuple[View, Row] | str:
        """Finds the entry whose id starts with `typed`, as `Project.lookup` does."""
        if not self.is_past:
            return self._project.lookup(views, typed)
        if found := find_by_id(views, self.repo_entries, typed):
            return found
        raise MemsyncError(
            "unknown_id",
            f"at that time, no entry had an id that starts with {typed.strip()[:64]!r}",
            "`memsync history ID --learned` shows when one was written and arrived",
        )

    def text_indexes(self, views: Views) -> list[TextIndex]:
        store = self._project.store
        if self.is_past:
            return past_indexes(store, views)
        return [*entry_indexes(store, views), repo_index(self._project.checkout, self.repo_entries)]

    def tiers(self, views: Views) -> Tiers:
        checkout = self._project.checkout
        if self._moment is None:
            return Tiers(checkout, views)
        return _PastTiers(checkout, views, self._moment)


class _PastTiers(Tiers):
    """Tiers at a past time. They ignore uses, which are counted and not dated one by one."""

    def __init__(self, checkout: Checkout, views: Views, moment: int) -> None:
        super().__init__(checkout, views)
        self._now = min(moment, now())

    def earned_rating(self, row: Row) -> lifecycle.Rating:
        unused = lifecycle.Use()
        return lifecycle.rating(row.state, row.last_change, unused, self._now, self._half_lives)


class _NoFiles(RepoEntries):
    """Stands in for the instruction files, of which the past has none."""

    def refresh(self) -> str:
        return ""

    def quick_refresh(self, near: Iterable[str] = (), *, vouched: bool = True) -> str:
        return ""

    def sections(self) -> dict[str, Section]:
        return {}
