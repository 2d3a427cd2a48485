"""How risky a change is, and what the project is like as a whole."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from memsync.brain.layers import layers_above
from memsync.workspace.navigation.navigating import Navigating
from memsync.workspace.sessions.branches import FOLDER, worktree_of

if TYPE_CHECKING:
    from memsync.workspace.navigation.shape_answers import Dna, Risk


class Shaping(Navigating):
    def risk(self, path: str | os.PathLike[str]) -> Risk:
        """How risky it is to change a file or folder, from 0 to 1, and why."""
        from memsync.workspace.navigation import shape_answers

        target = self._checkout.relative(path)
        layers = [None] if (self.root / target).is_dir() else layers_above(target)
        with self._reading() as views:
            by_id = {
                row.id: view.entry(row)
                for view in views
                for layer in layers
                for group in ("core", "files", "gotcha", "episodic")
                for row in view.in_group(group, layer)
                if row.state.get("kind") in ("gotcha", "warning")
            }
        known = [entry for _, entry in sorted(by_id.items())]
        here = worktree_of(self._checkout)  # an agent's warning is about one worktree
        known = [e for e in known if all(t == here for t in e.tags if t.startswith(FOLDER))]
        history = self._history()
        return self._with_code(lambda view: shape_answers.risk(view, target, history, known))

    def dna(self) -> Dna:
        """The project's languages, architecture, zones, cycles, type coverage and map."""
        from memsync.workspace.navigation import shape_answers

        return self._with_code(lambda view: shape_answers.dna(view, self._history()))
