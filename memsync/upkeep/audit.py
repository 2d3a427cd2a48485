"""The `audit` command: checks entries against each other, and against the checkout's folders."""

from __future__ import annotations

from memsync.brain.entry import headline
from memsync.entries.relations import typed_id
from memsync.project.project import Project
from memsync.project.results import Flaw
from memsync.upkeep.audit_layers import gone_layers, idle_overrides
from memsync.upkeep.audit_texts import text_flaws


def audit_entries(project: Project) -> list[Flaw]:
    """Finds conflicts, contradictions, near-duplicates, lost layers and idle overrides.

    It changes no entry. It compares meanings too if the embedding model is present.
    """
    return audit_with_note(project)[0]


def audit_with_note(project: Project) -> tuple[list[Flaw], str | None]:
    """Returns the audit's findings, and a note if meanings were not all compared."""
    with project.reading() as views:
        rows = sorted(views.active(), key=lambda each: (each[1].created, each[1].change))
        entries = [project.entry_in_checkout(*each) for each in rows]
        del rows
        sections = [
            each for each in project.repo_entries.entries(views.team) if each.status == "active"
        ]
        flaws = [
            Flaw(
                type="conflict",
                id=row.id,
                message=f'"{headline(view.entry(row))}" has an open conflict',
                suggestion=f"memsync resolve {typed_id(row.id)} --take REV",
                related=tuple(rival.id for rival in view.rivals(row)),
            )
            for view in views
            for row in view.disputes()
        ]
        found, note = text_flaws(project, views, [*sections, *entries])
        flaws += sorted(found, key=lambda flaw: flaw.type)
        flaws += idle_overrides(project, views, [*sections, *entries])
    return [*flaws, *gone_layers(project.checkout, entries)], note
