"""Holding entries and instruction files against the code."""

from __future__ import annotations

from memsync.brain.moves import place_here
from memsync.workspace.navigation.navigating import Navigating
from memsync.workspace.results import Flaw


class Validating(Navigating):
    def validate(self) -> list[Flaw]:
        """What active entries and instruction files say that the code does not bear out."""
        from memsync.workspace.upkeep.validation import flaws

        entries = []
        with self._reading() as views:
            for view in views.here:  # a personal entry is not about this code
                for row in (row for row in view.all() if row.active):
                    layer, files = place_here(row.state, self._checkout.has_folder)
                    entries.append(view.entry(row)._replace(layer=layer, files=files))
        return flaws(self._checkout, self._index, self._repo, entries, self._progress)
