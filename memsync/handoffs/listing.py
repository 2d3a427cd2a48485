"""Finds the handoffs that are open: those that wait for this user or for this branch.

A handoff is an entry of kind `handoff`, tagged with its branch and, in the team's log, with its
addressee. A person's clones share their private log, so a private handoff also names its clone.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from memsync.brain.entry import Entry
from memsync.brain.state import field
from memsync.brain.view import Row, View
from memsync.log.chains import now
from memsync.project.branches import BRANCH, WORKTREE, clone_of, current_place_tag, make_tag
from memsync.project.checkout import Checkout
from memsync.project.project import Project
from memsync.project.views import Views

DRAFT_VIA = "agent:handoff"  # a draft is credited to this
DRAFT_LIFETIME_MS = 14 * 86_400_000
# Names the handoff that `memsync run` accepted, which stays open to the command that it runs.
ACCEPTED_VARIABLE = "MEMSYNC_HANDOFF_ID"
_TO = "to:"


def list_open_handoffs(project: Project) -> list[Entry]:
    """Lists the open handoffs, in the order of `open_rows`."""
    with project.reading() as views:
        return open_handoffs(project, views)


def first_open_handoff(project: Project) -> Entry | None:
    return next(iter(list_open_handoffs(project)), None)


def open_handoffs(project: Project, views: Views) -> list[Entry]:
    """Lists the open handoffs within a transaction that the caller holds."""
    return [view.entry(row) for view, row in open_rows(project, views)]


def open_rows(project: Project, views: Views) -> list[tuple[View, Row]]:
    """Returns the handoffs to this user or for this branch, newest first, and then its draft."""
    rows = rows_of_branch(project.checkout, views.private)
    found = [(views.private, row) for row in rows if not is_expired(row)]
    if not all(is_draft(row) for _, row in found):
        found = [(view, row) for view, row in found if not is_draft(row)]
    me = addressee_tag(views.private.name(b""))
    found += [(views.team, row) for row in views.team.handoffs(me)]
    if (accepted := os.environ.get(ACCEPTED_VARIABLE, "")).isalnum() and accepted.isascii():
        found += [(v, row) for v in views if (row := v.row(accepted[:64])) and not row.active]
    return sorted(found, key=lambda pair: (is_draft(pair[1]), -changed_at(pair[1])))


def rows_of_branch(checkout: Checkout, private: View) -> list[Row]:
    """Returns this branch's private handoffs, from this clone or from one that no longer exists.

    Another clone on a branch of the same name has other uncommitted work, and keeps its own.
    """
    here = clone_of(checkout)
    return [
        row
        for row in private.handoffs(current_place_tag(checkout))
        if (clone := str(row.state.get("clone", here))) == here or not os.path.isdir(clone)
    ]


def without_closed(project: Project, views: Views, entries: list[Entry]) -> list[Entry]:
    """Leaves out the handoffs of other branches, clones and people, and stale drafts."""
    placed = {e.id for e in entries if e.kind == "handoff" and place_tag(e.tags)}
    if placed:
        placed.difference_update(row.id for _, row in open_rows(project, views))
    return [entry for entry in entries if entry.id not in placed]


def more_open_message(count: int) -> str:
    """Returns the line that tells someone who accepted a handoff how many others are open."""
    said = "1 more handoff is" if count == 1 else f"{count:,} more handoffs are"
    return f"{said} open: see `memsync handoff`" if count else ""


def is_for_someone_else(views: Views, row: Row) -> bool:
    """Returns whether the row is a handoff that is addressed to a teammate."""
    tags = field(row.state, "tags") if row.state["kind"] == "handoff" else ()
    me = addressee_tag(views.private.name(b""))
    return me not in tags and any(each.startswith(_TO) for each in tags)


def place_tag(tags: Iterable[str]) -> str:
    """Returns the tag that names a handoff's branch or folder, or "" if it has none."""
    return next((each for each in tags if each.startswith((BRANCH, WORKTREE))), "")


def addressee_tag(name: str) -> str:
    return make_tag(_TO, name.casefold())


def is_draft(row: Row) -> bool:
    """Returns whether memsync drafted the handoff, and nobody has edited it since."""
    return all(head.credit.via == DRAFT_VIA for head in row.heads)


def changed_at(row: Row) -> int:
    return max(head.credit.time for head in row.heads)


def is_expired(row: Row) -> bool:
    return is_draft(row) and now() - changed_at(row) > DRAFT_LIFETIME_MS
