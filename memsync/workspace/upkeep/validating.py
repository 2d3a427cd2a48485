"""Holding entries and instruction files against the code."""

from __future__ import annotations

from memsync.workspace.navigation.navigating import Navigating
from memsync.workspace.results import Flaw


class Validating(Navigating):
    def validate(self) -> list[Flaw]:
        """What active entries and instruction files say that the code does not bear out."""
        from memsync.workspace.upkeep.validation import flaws

        with self._reading_here() as views:  # a personal entry is not about this code
            entries = [self._here(view, row) for view, row in views.active()]
        return flaws(self._checkout, self._index, self._repo, entries, self._progress)
