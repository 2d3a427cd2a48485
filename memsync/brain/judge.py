"""Which records count, given who was removed and what was erased."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from memsync.brain.graph import Graph
from memsync.log.chains import Log
from memsync.log.clear import fields_of
from memsync.log.codec import Malformed, digest, is_ids, pack
from memsync.log.keyring import read_body
from memsync.log.record import Record
from memsync.log.roster import roster_of

Parents = dict[bytes, tuple[bytes, ...]]  # by revision


class Erasure:
    """What the bodies of erase records say about one entry's revisions."""

    def __init__(self) -> None:
        self.whole: set[bytes] = set()  # hidden, with all that follows them
        self.history: set[bytes] = set()  # the same, but for what follows through `kept`
        self.kept: set[bytes] = set()
        self.awaited: set[bytes] = set()  # kept by any eraser, even one who can hide nothing
        self.parents: dict[bytes, set[bytes]] = defaultdict(set)  # of erased revisions
        self.spared: set[str] = set()  # proposals about the entry that an admin found clean

    def take(self, body: dict[str, Any], *, is_admin: bool) -> None:
        """Any member may have written the body, so what is not of its type is left out."""
        for row in _items(body, "parents", tuple):
            if row and is_ids(row):
                self.parents[row[0]].update(row[1:])
        self.awaited.update(_items(body, "kept", bytes))
        if is_admin:
            self.whole.update(_items(body, "revisions", bytes))
            self.spared.update(_items(body, "spared", str))
            if history := _items(body, "history", bytes):
                self.history.update(history)
                self.kept.update(_items(body, "kept", bytes))

    def hidden(self, parents: Parents) -> set[bytes]:
        """Given the parents of the revisions that are here: the erased, and late edits of them."""
        every = {**dict.fromkeys(self.whole | self.history, ()), **self.parents, **parents}
        up_to_kept = {id_: () if id_ in self.kept else each for id_, each in every.items()}
        return Graph(every).progeny(self.whole) | Graph(up_to_kept).progeny(self.history)

    def bridged(self, parents: Parents) -> Parents:
        """Each also follows whatever its erased parents followed, so that a gap is no conflict."""
        gaps = {id_: each for id_, each in self.parents.items() if id_ not in parents}
        if not gaps:
            return parents
        ends = dict.fromkeys((parent for each in gaps.values() for parent in each), ())
        erased = Graph({**ends, **gaps})
        bridged = {
            id_: (*each, *sorted(erased.ancestry(gaps.keys() & each) & parents.keys()))
            for id_, each in parents.items()
        }
        has_cycle = len(Graph(bridged).in_order()) < len(bridged)  # the body was false
        return parents if has_cycle else bridged


def _items(body: dict[str, Any], name: str, sort: type) -> list[Any]:
    value = body.get(name)
    return [each for each in value if type(each) is sort] if type(value) is tuple else []


class Verdicts:
    """What follows from the membership records and the keys held."""

    def __init__(self, log: Log) -> None:
        self.roster = roster = roster_of(log)
        self.erasures: dict[str, Erasure] = {}
        self.copies: set[bytes] = set()  # records that were erased for repeating erased text
        self.is_partial = False  # whether we lack the key to what some erase keeps or hides
        readable = []
        for record in roster.erases:
            try:
                body = read_body(log, record)
            except Malformed:
                self.is_partial |= bool(record.header.key and not log.keys.get(record.header.key))
                continue
            readable.append(record.id)
            if body.get("copies"):
                self.copies.update((fields_of(record) or {})["records"])
            if type(body.get("entry")) is str:
                is_admin = roster.seats[record.header.seat or b""].role == "admin"
                self.erasures.setdefault(body["entry"], Erasure()).take(body, is_admin=is_admin)
        # The revisions that an admin erased: late copies of these are hidden.
        self.erased = {
            entry: ids
            for entry, each in self.erasures.items()
            if (ids := each.whole | each.history)
        }
        self.fingerprint = digest(
            "verdicts",
            pack(
                (
                    log.team,
                    sorted(roster.seats.keys() - roster.valid),
                    sorted((seat, sorted(tips)) for seat, tips in roster.removals.items()),
                    sorted(record.id for record in roster.erases),
                    sorted(readable),
                )
            ),
        )


def verdicts_of(log: Log) -> Verdicts:
    stamp = log.stamp
    known: tuple[bytes, Verdicts] | None = log.txn.memo.get((Verdicts, log.name))
    if known is None or known[0] != stamp:
        known = log.txn.memo[Verdicts, log.name] = stamp, Verdicts(log)
    return known[1]


class Judge:
    def __init__(self, log: Log) -> None:
        self._log = log
        self.verdicts = verdicts_of(log)
        self._roster = self.verdicts.roster
        self._kept: dict[bytes, set[int]] = {}

    def basis(self) -> bytes:
        """Changes whenever a record already judged might be judged differently."""
        removals = self._roster.removals
        tips = sorted(tip for each in removals.values() for tips in each for tip in tips)
        return self.verdicts.fingerprint + bytes(bool(self._log.find(tip)) for tip in tips)

    def counts(self, number: int, record: Record) -> bool:
        if self._log.is_local:
            return True
        seat = self._roster.seats.get(record.header.seat or b"")
        if seat is None or seat.id not in self._roster.valid or seat.role == "reader":
            return False
        removals = self._roster.removals.get(seat.id)
        if removals and seat.id not in self._kept:
            kept = (set(self._log.between(tips, ())) for tips in removals)
            self._kept[seat.id] = set.intersection(*kept)
        return not removals or number in self._kept[seat.id]
