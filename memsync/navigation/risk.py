"""How risky a change is, and what the project is like as a whole."""

from __future__ import annotations

import os

from memsync.brain.layers import layers_above
from memsync.navigation import dna
from memsync.navigation.dna import Dna, Risk
from memsync.navigation.queries import git_history, with_code
from memsync.project.branches import FOLDER, worktree_of
from memsync.project.project import Project


def risk_of(project: Project, path: str | os.PathLike[str]) -> Risk:
    """How risky it is to change a file or folder, from 0 to 1, and why."""

    target = project.checkout.relative(path)
    layers = [None] if (project.root / target).is_dir() else layers_above(target)
    with project.reading() as views:
        by_id = {
            row.id: view.entry(row)
            for view in views
            for layer in layers
            for group in ("core", "files", "gotcha", "episodic")
            for row in view.in_group(group, layer)
            if row.state.get("kind") in ("gotcha", "warning")
        }
    known = [entry for _, entry in sorted(by_id.items())]
    here = worktree_of(project.checkout)  # an agent's warning is about one worktree
    known = [e for e in known if all(t == here for t in e.tags if t.startswith(FOLDER))]
    history = git_history(project)
    return with_code(project, lambda view: dna.risk(view, target, history, known))


def project_dna(project: Project) -> Dna:
    """The project's languages, architecture, zones, cycles, type coverage and map."""

    return with_code(project, lambda view: dna.dna(view, git_history(project)))
