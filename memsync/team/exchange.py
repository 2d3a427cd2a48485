"""One exchange of records: with remotes, or from a bundle or another checkout."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from memsync.brain.catchup import catch_up
from memsync.erase.scrub import remove_erased_copies
from memsync.errors import MemsyncError
from memsync.log.admission import Intake, admit, verify
from memsync.log.chains import Log
from memsync.log.roster import roster_of
from memsync.sync.addresses import shown
from memsync.sync.frames import pooled
from memsync.sync.handshake import is_member, refusal
from memsync.sync.replica import Replica, Tally
from memsync.sync.transports import visit
from memsync.sync.visit import Visit
from memsync.team.remote_list import git_site
from memsync.team.results import Synced
from memsync.team.sources import source_at
from memsync.team.sync import (
    follow_removals,
    is_behind,
    keep_up_membership,
    note_refusal,
    note_sync,
    release_carried_locks,
    replica_of,
)

if TYPE_CHECKING:
    from memsync.project.project import Project


def exchange(brain: Project, urls: list[str], *, send: bool, receive: bool) -> Synced:
    replica, sent, received = replica_of(brain), Tally(), Tally()
    take, site = replica.receive_together, git_site(brain)
    progress = partial(brain.progress, "syncing")
    failures = {}

    def call(url: str, *, receive: bool, release: bool) -> None:
        try:
            wanted = Visit(replica, brain.device, send, receive, take, progress, site, release)
            outcome = visit(url, wanted)
            sent.add(outcome.sent)
            received.add(outcome.received)
            note_sync(brain, url, outcome.held)
            outcome.received.check(f"from {shown(url)}")
            outcome.sent.check(f"sent to {shown(url)}")
        except MemsyncError as error:
            failures[url] = error

    for url in urls:  # nothing new leaves until each has had its turn to tell of a removal
        erases = _count_erases(replica)
        call(url, receive=receive, release=send and url == urls[-1])
        if not receive and url not in failures and _lacks_kept_work(replica, erases):
            call(url, receive=True, release=False)
    if receive and len(failures) < len(urls):
        release_carried_locks(brain)
    if send and len(failures) < len(urls):
        # Only now, so that no key goes to someone whose removal we had not yet heard of.
        keep_up_membership(brain)
        with suppress(MemsyncError):  # now, so that its erases are pushed; `_settle` tries again
            remove_erased_copies(brain)
        for url in urls:
            if url not in failures and is_behind(brain, url):
                call(url, receive=False, release=True)
    for url, error in failures.items():
        note_refusal(brain, error)  # last, or a remote that has not heard would clear the note
        if len(urls) > 1 and shown(url) not in error.message:
            error.message = f"{shown(url)}: {error.message}"
    result = _settle(brain, sent, received)
    if failures:
        raise _together(list(failures.values()), len(urls))
    if not is_member(replica, brain.device.public):  # a git host, unlike a relay, does not say
        raise refusal(replica, brain.device.public)
    return result


def _count_erases(replica: Replica) -> int:
    with replica.store.read() as txn:
        return len(roster_of(Log(txn)).erases)


def _lacks_kept_work(replica: Replica, earlier_erases: int) -> bool:
    """Whether a removal or a new erase keeps records that a push has not brought.

    A push receives membership records only. Without the kept records, they would hide too much.
    """
    with replica.store.read() as txn:
        removals = roster_of(Log(txn)).removals.values()
    kept = (tip for each in removals for tips in each for tip in tips)
    return _count_erases(replica) > earlier_erases or replica.lacks(kept)


def preview(brain: Project, urls: list[str]) -> Synced:
    """Pull into a transaction that is then undone."""
    replica, intake = replica_of(brain), Intake()
    raws: list[bytes] = []

    def keep(batches: Sequence[Sequence[bytes]]) -> list[Intake]:
        raws.extend(raw for batch in batches for raw in batch)
        return [Intake() for _ in batches]

    for url in urls:
        visit(url, Visit(replica, brain.device, False, True, keep, lambda _: None, git_site(brain)))
    with brain.writing(undo=True) as views:
        log = views.team.log
        admit(log, verify(log, raws, intake), intake)
        replica.collect_keys(log)
        catch_up(views.team)
        conflicts = sum(len(view.disputes()) for view in views)
    return Synced(
        sent=0, received=intake.changes, membership=intake.membership, conflicts=conflicts
    )


def merge(brain: Project, source: str | os.PathLike[str]) -> Synced:
    path, replica, received = brain.checkout.cwd / source, replica_of(brain), Tally()
    with source_at(path, replica.tips(), replica.missing_bodies()) as (team, batches):
        if team != replica.team:
            raise MemsyncError(
                "wrong_team",
                f"{os.fspath(source)} belongs to another team",
                "to join that team, ask for an invite: `memsync join INVITE --from BUNDLE`",
            )
        for batch in pooled(batches):
            received.add(replica.receive(batch))
            brain.progress("merging", received.changes)
    release_carried_locks(brain)
    result = _settle(brain, Tally(), received)
    received.check(f"in {os.fspath(source)}")
    return result


def _settle(brain: Project, sent: Tally, received: Tally) -> Synced:
    follow_removals(brain)
    brain.callbacks.scrub(brain)
    with brain.reading() as views:
        conflicts = sum(len(view.disputes()) for view in views)
        has_erases = bool(roster_of(views.team.log).erases)
    if has_erases and (received.changes or received.membership):
        from memsync.erase.copies import refresh_received_exports

        refresh_received_exports(brain)
    return Synced(
        sent=sent.changes,
        received=received.changes,
        membership=sent.membership + received.membership,
        conflicts=conflicts,
    )


def _together(failures: Sequence[MemsyncError], tried: int) -> MemsyncError:
    """One error that names every remote that failed."""
    causes = [error.message for error in failures]
    if others := tried - len(failures):
        causes.append("the other remote worked" if others == 1 else "the other remotes worked")
    return MemsyncError(failures[0].code, "; ".join(causes), failures[0].hint)
