"""The profile: the user's personal entries, and the preferences that could become such."""

from __future__ import annotations

from memsync.brain.entry import Entry
from memsync.brain.proposals import Proposal, as_proposal
from memsync.brain.value import Value
from memsync.entries.recurring import propose_recurring
from memsync.errors import MemsyncError
from memsync.log.store import is_unwritable
from memsync.project.project import Project


class Profile(Value):
    entries: tuple[Entry, ...]
    proposals: tuple[Proposal, ...]


def user_profile(project: Project) -> Profile:
    """Returns the personal entries, and the personal proposals that wait for review.

    It first proposes each preference that the user wrote in several repositories on this machine.
    """
    if not project.checkout.token:
        try:
            propose_recurring(project)
        except MemsyncError as error:
            if not is_unwritable(error):  # if it is, the next run proposes them
                raise
    with project.reading() as views:
        view = views.personal
        rows = sorted(view.all(), key=lambda row: row.created) if view else []
        if project.personal.trouble:
            raise project.personal.trouble
        found = [(view.entry(row), row.state) for row in rows] if view else []
    return Profile(
        entries=tuple(entry for entry, _ in found if entry.status == "active"),
        proposals=tuple(as_proposal(*pair) for pair in found if pair[0].status == "proposed"),
    )
