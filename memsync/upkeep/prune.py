"""What age and use say about the brain: its health, and what may be pruned."""

from __future__ import annotations

from collections.abc import Iterable

from memsync.brain.entry import Entry, headline
from memsync.brain.lifecycle import (
    ALWAYS,
    MOST_LINES,
    PRUNABLE,
    TIERS,
    TOPIC,
    Standing,
    is_core,
    is_lasting,
)
from memsync.brain.state import field
from memsync.brain.view import Row, View
from memsync.context.tokens import estimate
from memsync.entries.census import Census
from memsync.entries.search import related
from memsync.entries.tiers import Tiers, crowding, half_lives
from memsync.errors import MemsyncError
from memsync.handoffs.handoffs import is_for_someone_else
from memsync.log.roster import roster_of
from memsync.project.project import Project
from memsync.project.results import Flaw, Pruned, Tier, TierCosts, Vitals
from memsync.project.views import Views
from memsync.usage.uses import Uses


def prune_entries(
    project: Project, *, dry_run: bool = False, ids: Iterable[str] | None = None
) -> Pruned:
    """Archive the entries whose score is under 0.1, all or none. `dry_run` only lists them.

    `ids` are those of a list that a person agreed to. Then no others are archived, and if one
    of them is no longer on offer, none is.
    """
    half_lives(project.checkout)  # a mistake in them must not archive what they were to keep
    with project.reading() if dry_run else project.changing() as views:
        tiers, may_share = Tiers(project.checkout, views), _may_share(project, views)
        if ids is None:
            rows = (
                (census.view, row)
                for census in take_censuses(project, views)
                for id_, _, found in tiers.of_all(census)
                if found.score < PRUNABLE and (row := census.view.row(id_))
            )
        else:
            rows = (project.stored(views, id_) for id_ in dict.fromkeys(ids))
        offered = []
        for view, row in rows:
            found = tiers.earned(row)
            if _is_prunable(project, views, view, row, found, may_share):
                offered.append((found, view, row))
            elif ids is not None:
                raise MemsyncError(
                    "changed_meanwhile",
                    f"entry {row.id[:8]} is no longer on offer, so nothing was archived",
                    "it was used or changed meanwhile; run `memsync prune` again",
                )
        offered.sort(key=lambda each: (each[0].score, each[2].id))
        findings = tuple(_flaw(view.entry(row), found) for found, view, row in offered)
        for view in () if dry_run else views:
            if own := [row for _, home, row in offered if home is view]:
                editor = project.editor(views, view)
                for row in own:
                    editor.retire(row, "archived")
    return Pruned(findings=findings, archived=0 if dry_run else len(findings))


def note_consulted(project: Project, entry: Entry) -> Standing:
    """Count that someone asked for this very entry. Returns its standing until then."""
    with project.reading() as views:
        found = Tiers(project.checkout, views).of(entry.id)
    if found is None:
        return Standing(tier=ALWAYS if entry.kind == "rule" else TOPIC)
    Uses(project.checkout.local).note([entry.id])
    return found


def core_crowding(project: Project, entry: Entry) -> str | None:
    """A warning, if the entry is part of a core that is nearly full."""
    if not is_core(vars(entry)):
        return None
    with project.reading() as views:
        return crowding(entry.layer, Tiers(project.checkout, views).core_lines(entry.layer))


def take_censuses(project: Project, views: Views) -> list[Census]:
    """The team's comes first. Only that is large enough to be worth keeping."""
    file = project.checkout.notes / "census"
    return [Census(view, estimate, file if view is views.team else None) for view in views]


def vitals_of(
    project: Project, views: Views, counted: list[Census], proposals: int
) -> tuple[Vitals, TierCosts]:
    tiers, may_share = Tiers(project.checkout, views), _may_share(project, views)
    entries, tokens = dict.fromkeys(TIERS, 0), dict.fromkeys(TIERS, 0)
    stale, prunable = 0, 0
    for census in counted:
        for id_, cost, found in tiers.of_all(census):
            entries[found.tier] += 1
            tokens[found.tier] += cost
            stale += found.is_stale
            if found.score < PRUNABLE and (row := census.view.row(id_)):
                prunable += _is_prunable(project, views, census.view, row, found, may_share)
    core = (row for view in views for row in view.in_group("core", None))
    with_core = sorted({".", *(row.state["layer"] for row in core)})
    loads = {layer: tiers.core_lines(layer) for layer in sorted(with_core, key=len)}
    fullest = max(loads, key=loads.__getitem__)
    vitals = Vitals(
        stale=stale,
        prunable=prunable,
        proposals=proposals,
        core_lines=loads[fullest],
        core_limit=MOST_LINES,
        warning=crowding(fullest, loads[fullest]),
    )
    return vitals, TierCosts(**{t: Tier(entries=entries[t], tokens=tokens[t]) for t in TIERS})


def _may_share(project: Project, views: Views) -> bool:

    seat = roster_of(views.team.log).seat_of(project.device.public)
    return seat is not None and seat.role != "reader"


def _is_prunable(
    project: Project, views: Views, view: View, row: Row, found: Standing, may_share: bool
) -> bool:
    """Uses are counted on this machine only, so they never retire a lasting team entry."""
    state = row.state
    if view is views.personal:  # it may be in use in another repository
        return False
    if found.score >= PRUNABLE or not row.active or row.disputed or view.rivals(row):
        return False
    if field(state, "pinned") or field(state, "locked") or field(state, "mode") == "disable":
        return False
    if view is views.team and (not may_share or is_lasting(state["kind"])):
        return False
    if view is views.team and is_for_someone_else(views, row):
        return False
    # Without it, what it overrides would hold again, or what names it would name nothing.
    key = state.get("key")
    return len(related(views, {row.id})) == 1 and not (key and key in project.repo.ids())


def _flaw(entry: Entry, found: Standing) -> Flaw:
    why = [f"not used here for {found.idle:,} days"] * (found.idle > 1)
    why += [f"confidence {entry.confidence}"] * (entry.confidence < 1)
    facts = ", ".join(
        [f"{entry.scope} {entry.kind}", f"score {int(found.score * 100) / 100}", *why]
    )
    return Flaw(type="stale", id=entry.id, message=f"{headline(entry)} ({facts})")
