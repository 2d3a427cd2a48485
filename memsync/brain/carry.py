"""Taking revisions along on joining: from a team of one, or from a seat that was lost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from memsync.brain import revision
from memsync.brain.catchup import catch_up
from memsync.brain.held import PrivateCopies, held_work
from memsync.brain.history import History
from memsync.brain.revision import Revision
from memsync.brain.state import changed
from memsync.brain.view import Credit, View
from memsync.errors import MemsyncError
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.roster import roster_of

_LOCKS = b"carried locks"
_LOOKED = b"carried until"


class Carried(NamedTuple):
    revision: Revision
    credit: Credit
    learned: int


def entries_of(view: View) -> list[Carried]:
    if view.unreadable():
        raise MemsyncError(
            "has_team",
            "this checkout has records that cannot be read, and joining would leave them behind",
            "upgrade memsync, or join from a fresh clone",
        )
    carried = []
    current = {seat.id[:8] for seat in roster_of(view.log).members}
    for row in view.all():
        history = History(view, row.id)
        learned = history.learned()
        for id_ in history.oldest_first():
            credit = history.nodes[id_].credit
            if credit.seat not in current:  # someone who has left keeps the credit
                credit = credit._replace(claimed=view.author(credit))
            carried.append(Carried(history.revision(id_), credit, learned[id_]))
    return carried


def carry_voided_work(team: Author, private: Author) -> None:
    """Keep this device's held work readable: as private entries, or back on the team.

    Once it has a seat again, what it wrote under a void join returns to the team, and so does what
    it wrote under its old seat after taking the new one. The rest waits for an admin to adopt it.
    """
    log, device = team.log, team.device.public
    if not has_work_to_keep(log, private.log, device):
        return
    catch_up(view := View(log))
    roster, copies, work = roster_of(log), PrivateCopies(private), held_work(view, device)
    seat = roster.seat_of(device)
    if seat and seat.role != "reader" and not roster.needs_upgrade:
        returning = [
            Carried(each.revision, each.credit, log.arrived(each.number))
            for held in work.values()
            for each in held
            if each.header.seat not in roster.removals or each.header.time >= seat.time
            if not copies.was_changed(each)
        ]
        if returning:
            carry_in(returning, team, private)
            catch_up(view)
            work = held_work(view, device)
    copies.match(work)
    private.log.meta.put(_LOOKED, View(log).position())


def has_work_to_keep(team: Log, private: Log, device: bytes) -> bool:
    """Whether the device has lost a seat, and the log has changed since its work was last kept."""
    looked = private.meta.get(_LOOKED)
    has_lost_a_seat = looked is not None or device in roster_of(team).devices_with_lost_seats()
    return has_lost_a_seat and looked != View(team).position()


def carry_in(carried: Sequence[Carried], team: Author, private: Author) -> None:
    """Write them again under the new seat. A reader's become private; only an admin's lock."""
    if not carried:
        return
    role = team.seat().role
    author = private if role == "reader" else team
    for each, credit, learned in carried:
        body = {"revision": each.raw, "via": credit.via, "time": credit.time}
        body |= {"author": credit.claimed} if credit.claimed else {}
        author.log.set_arrived(author.write("revision", body), learned)
    locked = sorted({each.entry for each, *_ in carried if "locked" in each.state})
    if locked and role != "admin":
        # The team may have the very same entries, locked by an admin, and they are not here yet.
        waiting = author.log.meta.get(_LOCKS) or b""
        author.log.meta.put(_LOCKS, waiting + " ".join(["", *locked]).encode())
        if author is private:
            release_locks(private)


def has_carried_locks(log: Log) -> bool:
    return log.meta.get(_LOCKS) is not None


def release_locks(author: Author) -> None:
    """Once the team's entries are here: unlock what was carried in and no admin has locked."""
    log, view = author.log, View(author.log)
    catch_up(view)
    admins = {seat.id[:8] for seat in roster_of(log).seats.values() if seat.role == "admin"}
    for entry in (log.meta.get(_LOCKS) or b"").decode().split():
        history = History(view, entry)
        by_admins = (node.id for _, node in history.carriers if node.credit.seat in admins)
        if any("locked" in history.state(id_) for id_ in by_admins):
            continue
        for head in history.graph.heads():
            if "locked" in (state := history.state(head)):
                unlocked = revision.make(entry, (head,), changed(state, locked=False))
                author.write("revision", {"revision": unlocked.raw, "via": "cli"})
    log.meta.delete(_LOCKS)
