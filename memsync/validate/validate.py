"""Holding entries and instruction files against the code."""

from __future__ import annotations

from memsync.project.project import Project
from memsync.project.results import Flaw
from memsync.validate.flaws import flaws


def validate_entries(project: Project) -> list[Flaw]:
    """What active entries and instruction files say that the code does not bear out."""

    with project.reading_here() as views:  # a personal entry is not about this code
        entries = [project.here(view, row) for view, row in views.active()]
    return flaws(project.checkout, project.code_index, project.repo, entries, project.progress)
