"""Taking revisions along on joining: from a team of one, or from a join that turned out void."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from memsync.brain import revision
from memsync.brain.catchup import catch_up
from memsync.brain.history import History, nodes_of, read_revision
from memsync.brain.revision import Revision
from memsync.brain.state import changed
from memsync.brain.view import Credit, View
from memsync.errors import MemsyncError
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.clear import fields_of
from memsync.log.codec import Malformed
from memsync.log.roster import roster_of

_LOCKS = b"carried locks"
_DONE = b"carried record"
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
    """Write again, once, what this device wrote under a seat that turned out void.

    Any of its clones may hold some, and it may have had another seat all along, so this is for
    each sync as well as for `join`. What it wrote after its own removal stays void.
    """
    log, device = team.log, team.device.public
    roster = roster_of(log)
    own = {seat.id for seat in roster.seats.values() if seat.device == device}
    void = own - roster.valid - roster.removals.keys()
    if not void or log.meta.get(_LOOKED + device) == log.stamp:
        return
    catch_up(view := View(log))
    carried, erased = [], set()
    for record in map(log.get, log.between(log.tip_ids(device), ())):
        if record.header.type == "erase":  # these come first, and may be void too
            erased.update((fields_of(record) or {}).get("records", ()))
        if record.header.seat not in void or record.id in erased:
            continue
        with suppress(Malformed):
            each = Carried(*read_revision(log, record), log.arrived(log.find(record.id)))
            if log.meta.get(_DONE + record.id) is None and not _counts(view, each.revision):
                log.meta.put(_DONE + record.id)
                carried.append(each)
    carry_in(carried, team, private)
    log.meta.put(_LOOKED + device, log.stamp)


def _counts(view: View, written: Revision) -> bool:
    return any(node.counts and node.id == written.id for _, node in nodes_of(view, written.entry))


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
