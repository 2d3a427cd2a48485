"""One exchange of records: with remotes, or from a bundle or another checkout."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from memsync.brain.catchup import catch_up
from memsync.errors import MemsyncError
from memsync.log.admission import Intake, admit, verify
from memsync.log.chains import Log
from memsync.log.roster import roster_of
from memsync.sync.addresses import shown
from memsync.sync.door import is_member, refusal
from memsync.sync.frames import pooled
from memsync.sync.replica import Replica, Tally
from memsync.sync.transports import Visit, visit
from memsync.workspace.team.first_view import built_alongside
from memsync.workspace.team.results import Synced
from memsync.workspace.team.sources import source_at

if TYPE_CHECKING:
    from memsync.workspace.team.syncing import Syncing


def exchange(brain: Syncing, urls: list[str], *, send: bool, receive: bool) -> Synced:
    replica, sent, received = brain._replica(), Tally(), Tally()
    take, site = replica.receive_together, brain._site()
    failures = {}

    def call(url: str, *, receive: bool, release: bool) -> None:
        try:
            with _transfer(brain, "syncing") as progress:
                wanted = Visit(replica, brain._device, send, receive, take, progress, site, release)
                outcome = visit(url, wanted)
            sent.add(outcome.sent)
            received.add(outcome.received)
            brain._note_sync(url, outcome.held)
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
        brain._release_locks()
    if send and len(failures) < len(urls):
        # Only now, so that no key goes to someone whose removal we had not yet heard of.
        brain._upkeep()
        with suppress(MemsyncError):  # now, so that its erases are pushed; `_settle` tries again
            brain._remove_copies()
        for url in urls:
            if url not in failures and brain._is_behind(url):
                call(url, receive=False, release=True)
    for url, error in failures.items():
        brain._note_refusal(error)  # last, or a remote that has not heard would clear the note
        if len(urls) > 1 and shown(url) not in error.message:
            error.message = f"{shown(url)}: {error.message}"
    result = _settle(brain, sent, received)
    if failures:
        raise _together(list(failures.values()), len(urls))
    if not is_member(replica, brain._device.public):  # a git host, unlike a relay, does not say
        raise refusal(replica, brain._device.public)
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


def preview(brain: Syncing, urls: list[str]) -> Synced:
    """Pull into a transaction that is then undone."""
    replica, intake = brain._replica(), Intake()
    raws: list[bytes] = []

    def keep(batches: Sequence[Sequence[bytes]]) -> list[Intake]:
        raws.extend(raw for batch in batches for raw in batch)
        return [Intake() for _ in batches]

    for url in urls:
        visit(url, Visit(replica, brain._device, False, True, keep, lambda _: None, brain._site()))
    with brain._writing(undo=True) as views:
        log = views.team.log
        admit(log, verify(log, raws, intake), intake)
        replica.collect_keys(log)
        catch_up(views.team)
        conflicts = sum(len(view.disputes()) for view in views)
    return Synced(
        sent=0, received=intake.changes, membership=intake.membership, conflicts=conflicts
    )


def merge(brain: Syncing, source: str | os.PathLike[str]) -> Synced:
    path, replica, received = brain._checkout.cwd / source, brain._replica(), Tally()
    with source_at(path, replica.tips(), replica.missing_bodies()) as (team, batches):
        if team != replica.team:
            raise MemsyncError(
                "wrong_team",
                f"{os.fspath(source)} belongs to another team",
                "to join that team, ask for an invite: `memsync join INVITE --from BUNDLE`",
            )
        with _transfer(brain, "merging") as progress:
            for batch in pooled(batches):
                received.add(replica.receive(batch))
                progress(received.changes)
    brain._release_locks()
    result = _settle(brain, Tally(), received)
    received.check(f"in {os.fspath(source)}")
    return result


@contextmanager
def _transfer(brain: Syncing, doing: str) -> Iterator[Callable[[int], None]]:
    """Yields what to call with the number of records that have moved so far."""

    def progress(count: int) -> None:
        arrived(count)
        brain._progress(doing, count)

    with built_alongside(brain._store) as arrived:
        yield progress


def _settle(brain: Syncing, sent: Tally, received: Tally) -> Synced:
    brain._follow_removals()
    brain._scrub()
    with brain._reading() as views:
        conflicts = sum(len(view.disputes()) for view in views)
        has_erases = bool(roster_of(views.team.log).erases)
    if has_erases and (received.changes or received.membership):
        from memsync.workspace.team.erased_copies import refresh_received_exports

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
