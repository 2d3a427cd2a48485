"""A workspace that reads the brain as it stood, with the same code that reads the present."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from memsync.brain import lifecycle
from memsync.brain.entry import Entry
from memsync.brain.past import PastView
from memsync.brain.view import Row, View
from memsync.errors import MemsyncError
from memsync.guides import Section
from memsync.log.chains import now
from memsync.workspace.entries.finding import Finding
from memsync.workspace.entries.reading import Reading
from memsync.workspace.entries.repo_entries import RepoEntries
from memsync.workspace.project import Project, Views
from memsync.workspace.results import Found
from memsync.workspace.times import last_moment
from memsync.workspace.upkeep.tiers import Tiers, last_change

if TYPE_CHECKING:
    from memsync.search import Hit, TextIndex


class Past(Reading, Finding):
    def __init__(self, present: Project, as_of: str | None, known: bool) -> None:
        if as_of is None:
            raise MemsyncError("invalid", "--known needs a time", "add --as-of, as in --as-of 3d")
        vars(self).update(vars(present))
        self._repo, self._present_repo = _NoFiles(present._checkout), present._repo
        self._moment, self._known = last_moment(as_of), known

    def notes(self) -> list[str]:
        """What a person should know about these answers."""
        note = "instruction files are left out of the past; `git log` has their history"
        return [note] if self._present_repo.ids() else []

    def _consult(self, entry: Entry) -> None:
        """Reading the past is no use of an entry."""

    def _count_uses(self, found: Found) -> None:
        """Nor is finding it there."""

    @contextmanager
    def _reading(self) -> Iterator[Views]:
        with super()._reading() as views:
            yield Views(*(PastView(view, self._moment, known=self._known) for view in views))

    def _lookup(self, views: Views, typed: str) -> tuple[View, Row] | str:
        try:
            return super()._lookup(views, typed)
        except MemsyncError as error:
            if error.code == "unknown_id":
                error.message = f"at that time, no entry had an id that starts with {typed[:64]!r}"
                error.hint = "`memsync history ID --learned` shows when one was written and arrived"
            raise

    def _text_indexes(self, views: Views) -> list[TextIndex]:
        from memsync.workspace.entries.past_search import past_indexes

        return past_indexes(self._store, views)

    def _ranked(
        self,
        views: Views,
        query: str,
        mode: str,
        limit: int,
        by_keyword: Callable[..., list[Hit]],
        require: Sequence[Sequence[str]],
        accept: Callable[[str], bool],
    ) -> tuple[str, list[Hit], str | None]:
        note = "searched by keyword only, as only today's texts are embedded"
        return "keyword", by_keyword(limit=limit), note if mode == "hybrid" else None

    def _tiers(self, views: Views) -> Tiers:
        tiers = _Unused(self._checkout, views)
        tiers._now = min(self._moment, now())
        return tiers


class _Unused(Tiers):
    """Uses are counted, not dated one by one, so those of the past are not known."""

    def earned(self, row: Row) -> lifecycle.Standing:
        unused = lifecycle.Use()
        return lifecycle.standing(row.state, last_change(row), unused, self._now, self._half_lives)


class _NoFiles(RepoEntries):
    def refresh(self) -> str:
        return ""

    def glance(self, near: Iterable[str] = (), *, vouched: bool = True) -> str:
        return ""

    def sections(self) -> dict[str, Section]:
        return {}
