"""Which records count, given who was removed and what was erased."""

from __future__ import annotations

from memsync.log.chains import Log
from memsync.log.codec import Malformed, digest, is_ids, pack
from memsync.log.keyring import read_body
from memsync.log.record import Record
from memsync.log.roster import roster_of


class Verdicts:
    """What follows from the membership records and the keys held."""

    def __init__(self, log: Log) -> None:
        self.roster = roster = roster_of(log)
        self.erased: dict[str, set[bytes]] = {}  # by an admin: late copies of these are hidden
        for record in roster.erases:
            if roster.seats[record.header.seat or b""].role != "admin":
                continue
            try:
                body = read_body(log, record)
            except Malformed:
                continue
            if type(body.get("entry")) is str and is_ids(body.get("revisions")):
                self.erased.setdefault(body["entry"], set()).update(body["revisions"])
        self.fingerprint = digest(
            "verdicts",
            pack(
                (
                    log.team,
                    sorted(roster.seats.keys() - roster.valid),
                    sorted((seat, sorted(tips)) for seat, tips in roster.removals.items()),
                    sorted(record.id for record in roster.erases),
                    sorted((entry, sorted(ids)) for entry, ids in self.erased.items()),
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
