"""The steps of a scrub, in order: copies of the erased text, then indexes and free pages."""

from __future__ import annotations

from memsync.erase.copies import remove_copies
from memsync.project.index_cleanup import scrub_indexes
from memsync.project.project import Project
from memsync.project.stores import needs_scrub
from memsync.sync.git_transport import discard_mirrors
from memsync.sync.replica import Replica
from memsync.team.remote_list import base_git_settings


def clean_up(project: Project, *, has_copies: bool) -> None:
    """Runs the steps that are due. Removing copies may write to the team's log."""

    def clear_derived_data() -> None:
        with project.writing():  # which brings the views up to date
            pass
        scrub_indexes(project.store)
        discard_mirrors(base_git_settings(project.checkout, project.store.folder / "git"))

    if has_copies:
        remove_copies(project)
    project.personal.scrub(scrub_indexes)
    if needs_scrub(project.store):
        Replica(project.store).scrub(clear_derived_data)
