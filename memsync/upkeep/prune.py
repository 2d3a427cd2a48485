"""The `prune` command: archives entries that age and disuse have given a low score."""

from __future__ import annotations

from collections.abc import Iterable

from memsync.brain.entry import Entry, headline
from memsync.brain.lifecycle import (
    PRUNABLE_SCORE,
    Standing,
    is_lasting,
)
from memsync.brain.state import field
from memsync.brain.view import Row, View
from memsync.context.tokens import estimate_tokens
from memsync.entries.census import Census
from memsync.entries.overrides import rows_tied_by_key
from memsync.entries.tiers import Tiers, half_lives
from memsync.errors import MemsyncError
from memsync.handoffs.listing import is_for_someone_else
from memsync.log.roster import roster_of
from memsync.project.project import Project
from memsync.project.results import Flaw
from memsync.project.views import Views
from memsync.upkeep.results import Pruned


def prune_entries(
    project: Project, *, dry_run: bool = False, ids: Iterable[str] | None = None
) -> Pruned:
    """Archives the entries whose score is under 0.1, all or none. `dry_run` only lists them.

    `ids` are those of a list that a person agreed to. Then no others are archived, and if one of
    them is no longer on offer, none is.
    """
    half_lives(project.checkout)  # raises on a bad setting, which must not get entries archived
    with project.reading() if dry_run else project.changing_entries() as views:
        tiers, may_write = Tiers(project.checkout, views), may_write_to_team(project, views)
        if ids is None:
            rows = (
                (census.view, row)
                for census in take_censuses(project, views)
                for id_, _, standing in tiers.all_standings(census)
                if standing.score < PRUNABLE_SCORE and (row := census.view.row(id_))
            )
        else:
            rows = (project.lookup_stored(views, id_) for id_ in dict.fromkeys(ids))
        offered = []
        for view, row in rows:
            standing = tiers.earned_standing(row)
            if is_prunable(project, views, view, row, standing, may_write):
                offered.append((standing, view, row))
            elif ids is not None:
                raise MemsyncError(
                    "changed_meanwhile",
                    f"entry {row.id[:8]} is no longer on offer, so nothing was archived",
                    "it was used or changed meanwhile; run `memsync prune` again",
                )
        offered.sort(key=lambda each: (each[0].score, each[2].id))
        findings = tuple(_flaw(view.entry(row), standing) for standing, view, row in offered)
        for view in () if dry_run else views:
            if own := [row for _, home, row in offered if home is view]:
                writer = project.writer(views, view)
                for row in own:
                    writer.retire(row, "archived")
    return Pruned(findings=findings, archived=0 if dry_run else len(findings))


def take_censuses(project: Project, views: Views) -> list[Census]:
    """Returns each view's census, the team's first. Only that is large enough to be cached."""
    file = project.checkout.notes / "census"
    return [Census(view, estimate_tokens, file if view is views.team else None) for view in views]


def may_write_to_team(project: Project, views: Views) -> bool:
    """Whether this device is on the team, and not as a reader."""
    seat = roster_of(views.team.log).seat_of(project.device.public)
    return seat is not None and seat.role != "reader"


def is_prunable(
    project: Project, views: Views, view: View, row: Row, standing: Standing, may_write: bool
) -> bool:
    """Whether `prune` may archive the entry.

    Uses are counted on this machine only, so they never retire a team entry of a lasting kind.
    """
    state = row.state
    if view is views.personal:  # it may be in use in another repository
        return False
    if standing.score >= PRUNABLE_SCORE or not row.active or row.disputed or view.rivals(row):
        return False
    if field(state, "pinned") or field(state, "locked") or field(state, "mode") == "disable":
        return False
    if view is views.team and (not may_write or is_lasting(state["kind"])):
        return False
    if view is views.team and is_for_someone_else(views, row):
        return False
    # Without it, what it overrides would hold again, or what names it would name nothing.
    key = state.get("key")
    return len(rows_tied_by_key(views, {row.id})) == 1 and not (
        key and key in project.repo_entries.ids()
    )


def _flaw(entry: Entry, standing: Standing) -> Flaw:
    facts = f"{entry.scope} {entry.kind}, score {int(standing.score * 100) / 100}"
    if standing.idle > 1:
        facts += f", not used here for {standing.idle:,} days"
    if entry.confidence < 1:
        facts += f", confidence {entry.confidence}"
    return Flaw(type="stale", id=entry.id, message=f"{headline(entry)} ({facts})")
