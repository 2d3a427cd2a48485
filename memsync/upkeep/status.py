"""The state of a replica: its counts and digest, rebuilding its views, and checking it."""

from __future__ import annotations

import shutil

from memsync.brain.catchup import catch_up
from memsync.brain.entry import iso
from memsync.entries.proposals import list_proposals
from memsync.entries.search import search_entries
from memsync.log.author import not_a_member
from memsync.log.chains import Log
from memsync.log.roster import roster_of
from memsync.project import text_indexes
from memsync.project.project import Project
from memsync.project.repo_entries import RepoEntries
from memsync.project.results import Status
from memsync.project.views import Views
from memsync.sync import remotes
from memsync.upkeep.prune import take_censuses, vitals_of

UNSYNCED = "this machine has never finished a sync, so it may lack entries", "run `memsync sync`"


def is_unsynced(log: Log) -> bool:
    """As after a `join` that was interrupted. A team of one has nobody to lack entries from."""

    known = remotes.load(log).values()
    has_company = len({seat.device for seat in roster_of(log).members if seat.parent}) > 1
    return bool(known) and has_company and not any(each.last_sync for each in known)


def replica_status(project: Project) -> Status:

    proposals = len(list_proposals(project))
    with project.reading() as views:
        counted = take_censuses(project, views)
        health, tiers = vitals_of(project, views, counted, proposals)
        log = views.team.log
        seat = roster_of(log).seat_of(project.device.public)
        refusal = remotes.refusal(log)
        if seat is None:
            error = not_a_member(roster_of(log), project.device.public)
            refusal = f"{error.message}; {error.hint}"
        known = remotes.load(log).values()
        last_sync = max((each.last_sync or 0 for each in known), default=0)
        is_any_held = any(each.held for each in known)
        unpushed = remotes.unpushed(log, known) if is_any_held else range(1, log.last + 1)
        warning = "; ".join(UNSYNCED) if is_unsynced(log) else project.personal.note
        return Status(
            team=log.team.hex(),
            device=project.device.public.hex(),
            name=views.team.name(seat.id) if seat else None,
            role=seat.role if seat else None,
            entries=sum(len(each.facts) for each in counted),
            conflicts=sum(len(view.disputes()) for view in views),
            unpushed=len(set(unpushed).difference(log.membership())),
            unreadable=sum(view.unreadable() for view in views),
            last_sync=iso(last_sync) if last_sync else None,
            digest=counted[0].digest,
            store=str(project.checkout.store),
            warning=f"{remotes.UNSHARED}: {refusal}" if refusal else warning,
            health=health,
            tiers=tiers,
        )


def rebuild_views(project: Project) -> Status:
    """Rebuild every view from the logs and the checkout."""

    with project.store.write() as txn:
        project.progress("reading the log", 0)
        for view in Views.of(txn, project.checkout.private_log):
            catch_up(view, afresh=True)
    project.store.trim()
    project.personal.reindex(text_indexes.clear_all)
    text_indexes.clear_all(project.store)
    for folder in (project.checkout.cache, project.checkout.notes):
        shutil.rmtree(folder, ignore_errors=True)
    project.repo = RepoEntries(project.checkout)
    project.progress("indexing", 0)
    search_entries(project, "")
    return replica_status(project)
