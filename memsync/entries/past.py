"""A workspace that reads the brain as it stood, with the same code that reads the present."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from memsync.brain import lifecycle
from memsync.brain.view import Row
from memsync.entries.tiers import Tiers
from memsync.errors import MemsyncError
from memsync.instructions import Section
from memsync.log.chains import now
from memsync.project.checkout import Checkout
from memsync.project.project import Past, Project, Views
from memsync.project.repo_entries import RepoEntries
from memsync.project.times import last_moment

if TYPE_CHECKING:
    pass


def in_the_past(project: Project, as_of: str | None, known: bool) -> Project:
    """A project that reads the entries as they stood, or `project` itself if no time is given."""
    if as_of is None:
        if known:
            raise MemsyncError("invalid", "--known needs a time", "add --as-of, as in --as-of 3d")
        return project
    past = project.sibling(project.checkout)
    past.past, past.repo = Past(last_moment(as_of), known), _NoFiles(project.checkout)
    return past


class PastTiers(Tiers):
    """Uses are counted, not dated one by one, so those of the past are not known."""

    def __init__(self, checkout: Checkout, views: Views, moment: int) -> None:
        super().__init__(checkout, views)
        self._now = min(moment, now())

    def earned(self, row: Row) -> lifecycle.Standing:
        unused = lifecycle.Use()
        return lifecycle.standing(row.state, row.last_change, unused, self._now, self._half_lives)


class _NoFiles(RepoEntries):
    def refresh(self) -> str:
        return ""

    def glance(self, near: Iterable[str] = (), *, vouched: bool = True) -> str:
        return ""

    def sections(self) -> dict[str, Section]:
        return {}
