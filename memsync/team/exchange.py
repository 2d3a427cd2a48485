"""One exchange of records: with remotes, or from a bundle or another checkout."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from memsync.brain.catchup import catch_up
from memsync.errors import MemsyncError
from memsync.log.admission import Intake, admit, verify
from memsync.log.chains import Log
from memsync.log.roster import roster_of
from memsync.project.project import Project
from memsync.sync import remotes
from memsync.sync.addresses import display_url
from memsync.sync.frames import join_batches
from memsync.sync.handshake import is_member, refusal
from memsync.sync.replica import Replica, Tally
from memsync.sync.transports import visit
from memsync.sync.visit import Visit
from memsync.team.duties import follow_removals, keep_up_membership, release_carried_locks
from memsync.team.remote_list import git_site
from memsync.team.results import Synced
from memsync.team.sources import source_at


def exchange(project: Project, urls: list[str], *, send: bool, receive: bool) -> Synced:
    replica, sent, received = replica_of(project), Tally(), Tally()
    take, site = replica.receive_together, git_site(project)
    progress = partial(project.progress, "syncing")
    failures = {}

    def call(url: str, *, receive: bool, release: bool) -> None:
        try:
            wanted = Visit(replica, project.device, send, receive, take, progress, site, release)
            outcome = visit(url, wanted)
            sent.add(outcome.sent)
            received.add(outcome.received)
            note_sync(project, url, outcome.held)
            outcome.received.check(f"from {display_url(url)}")
            outcome.sent.check(f"sent to {display_url(url)}")
        except MemsyncError as error:
            failures[url] = error

    for url in urls:  # nothing new leaves until each has had its turn to tell of a removal
        erases = _count_erases(replica)
        call(url, receive=receive, release=send and url == urls[-1])
        if not receive and url not in failures and _lacks_kept_work(replica, erases):
            call(url, receive=True, release=False)
    if receive and len(failures) < len(urls):
        release_carried_locks(project)
    if send and len(failures) < len(urls):
        # Only now, so that no key goes to someone whose removal we had not yet heard of.
        keep_up_membership(project)
        with suppress(MemsyncError):  # now, so that its erases are pushed; `_settle` tries again
            project.callbacks.scrub(project)
        for url in urls:
            if url not in failures and is_behind(project, url):
                call(url, receive=False, release=True)
    for url, error in failures.items():
        note_refusal(project, error)  # last, or a remote that has not heard would clear the note
        if len(urls) > 1 and display_url(url) not in error.message:
            error.message = f"{display_url(url)}: {error.message}"
    result = _settle(project, sent, received)
    if failures:
        raise _together(list(failures.values()), len(urls))
    if not is_member(replica, project.device.public):  # a git host, unlike a relay, does not say
        raise refusal(replica, project.device.public)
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


def preview(project: Project, urls: list[str]) -> Synced:
    """Pull into a transaction that is then undone."""
    replica, intake = replica_of(project), Intake()
    raws: list[bytes] = []

    def keep(batches: Sequence[Sequence[bytes]]) -> list[Intake]:
        raws.extend(raw for batch in batches for raw in batch)
        return [Intake() for _ in batches]

    for url in urls:
        visit(
            url,
            Visit(replica, project.device, False, True, keep, lambda _: None, git_site(project)),
        )
    with project.writing(undo=True) as views:
        log = views.team.log
        admit(log, verify(log, raws, intake), intake)
        replica.collect_keys(log)
        catch_up(views.team)
        conflicts = sum(len(view.disputes()) for view in views)
    return Synced(
        sent=0, received=intake.changes, membership=intake.membership, conflicts=conflicts
    )


def merge(project: Project, source: str | os.PathLike[str]) -> Synced:
    path, replica, received = project.checkout.cwd / source, replica_of(project), Tally()
    with source_at(path, replica.tips(), replica.missing_bodies()) as (team, batches):
        if team != replica.team:
            raise MemsyncError(
                "wrong_team",
                f"{os.fspath(source)} belongs to another team",
                "to join that team, ask for an invite: `memsync join INVITE --from BUNDLE`",
            )
        for batch in join_batches(batches):
            received.add(replica.receive(batch))
            project.progress("merging", received.changes)
    release_carried_locks(project)
    result = _settle(project, Tally(), received)
    received.check(f"in {os.fspath(source)}")
    return result


def _settle(project: Project, sent: Tally, received: Tally) -> Synced:
    follow_removals(project)
    project.callbacks.scrub(project)
    with project.reading() as views:
        conflicts = sum(len(view.disputes()) for view in views)
        has_erases = bool(roster_of(views.team.log).erases)
    if has_erases and (received.changes or received.membership):
        project.callbacks.refresh_exports(project)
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


def replica_of(project: Project) -> Replica:

    return Replica(project.store, project.device)


def note_sync(project: Project, url: str, held: list[bytes]) -> None:
    with project.store.write() as txn:
        remotes.note_sync(Log(txn), url, held)


def note_refusal(project: Project, error: MemsyncError) -> None:
    if error.code in remotes.REMOVED_CODES:
        with suppress(MemsyncError), project.store.write() as txn:
            remotes.note_refusal(Log(txn), error)


def is_behind(project: Project, url: str) -> bool:
    with project.store.read() as txn:
        log = Log(txn)
        return bool(remotes.unpushed(log, [k for k in remotes.load(log).values() if k.url == url]))
