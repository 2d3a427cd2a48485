"""Works out who is on the team, from the set of membership records alone.

Authority is a tree under the recovery key. Only an admin nearer the root can remove an admin or
close an invite for admins, so judging admins by depth, and then everyone else, never needs a
second look.

Who holds a key cannot be known for sure, as a seal may be on its way. So a key is safe only if
its maker knew of every removal, and a seal opens only where the removals that its signer knew
have arrived. Whoever can pass a safe key on therefore knows whom to leave out.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from memsync.log.chains import Log
from memsync.log.membership_fields import ROLES, device_seated_by, fields_of
from memsync.log.record import VERSION, Record


class Seat(NamedTuple):
    """A device's place in the tree, named by the root, admit or join record that made it."""

    id: bytes
    device: bytes
    role: str
    parent: bytes | None
    invite: bytes | None
    depth: int
    time: int

    @property
    def is_token(self) -> bool:
        return self.invite is None and self.depth > 1


class Invite(NamedTuple):
    id: bytes
    key: bytes
    role: str
    expires: int
    maker: bytes


class Roster:
    """The team's seats, invites, removals, erases and keys, and which of them are valid."""

    def __init__(self, records: Iterable[Record]) -> None:
        """`records` have been admitted, and come in any order that puts dependencies first."""
        self.seats: dict[bytes, Seat] = {}
        self.invites: dict[bytes, Invite] = {}
        self.valid: set[bytes] = set()  # seats and invites made with authority; others are void
        self.removals: dict[bytes, list[tuple[bytes, ...]]] = {}  # by seat: each one's tips
        self.revoked: dict[bytes, frozenset[bytes]] = {}  # by invite: the joins that stay valid
        self.expired: set[bytes] = set()
        self.closings: set[bytes] = set()  # ids of removals, revocations and what they wait for
        self.departures: list[Record] = []  # the removals of people, as opposed to tokens
        self.names: list[tuple[int, bytes, Record]] = []  # (serial, seat, record)
        self.erases: list[Record] = []
        self.unreadable: list[Record] = []
        self.seals: list[tuple[bytes, bytes, bytes]] = []
        self.sealed_to: dict[bytes, set[bytes]] = defaultdict(set)  # by key, in valid records
        self.holders: dict[bytes, set[bytes]] = defaultdict(set)  # by key, in any record at all
        self._erasers: dict[bytes, set[bytes | None]] = defaultdict(set)  # None: an admin
        self._previous: dict[bytes, bytes | None] = {}
        self._made_after: dict[bytes, set[bytes]] = defaultdict(set)

        readable = []
        for record in records:
            self._previous[record.id] = record.header.previous
            fields = fields_of(record)
            if fields is not None:
                self._register(record, fields)
            if fields is None or record.header.version > VERSION:
                self.unreadable.append(record)
            else:
                readable.append((record, fields))
        written: dict[bytes | None, list[tuple[Record, dict[str, Any]]]] = defaultdict(list)
        for record, fields in readable:
            if all(id_ in self._previous for id_ in _awaited(record, fields)):
                written[record.header.seat].append((record, fields))
                self.seals += fields["seals"] if record.header.type == "keys" else ()
        for seat in sorted(self.seats.values(), key=lambda s: (s.role != "admin", s.depth)):
            if self._is_valid(seat):
                self.valid.add(seat.id)
                kept = self._kept_by_removals(seat)
                for record, fields in written[seat.id]:
                    if kept is None or record.id in kept:
                        self._apply(seat, record, fields)
            else:  # a void seat keeps its name, so that its held work is credited to someone
                for record, fields in written[seat.id]:
                    if record.header.type == "name":
                        self._apply(seat, record, fields)

        self.members = [seat for seat in self.seats.values() if self.is_current(seat.id)]
        self.live_invites = [i for i in self.invites.values() if self.is_live(i.id)]
        self.trusted = {seat.device for seat in self.members} | {i.key for i in self.live_invites}
        self.safe_keys = sorted(
            key
            for key in self.sealed_to
            if self.holders[key] <= self.trusted and self.closings <= self._made_after[key]
        )
        self.needs_upgrade = any(
            seat.role == "admin" and seat.id == record.header.seat
            for record in self.unreadable
            for seat in self.members
        )

    def is_current(self, seat: bytes) -> bool:
        return seat in self.valid and seat not in self.removals

    def is_live(self, invite: bytes) -> bool:
        return invite in self.valid and invite not in self.revoked and invite not in self.expired

    def seat_of(self, device: bytes) -> Seat | None:
        """Returns the device's current seat; of several, the one with the most authority."""
        return min(
            (seat for seat in self.members if seat.device == device),
            key=lambda seat: (ROLES.index(seat.role), seat.depth, seat.id),
            default=None,
        )

    def devices_with_lost_seats(self) -> set[bytes]:
        """Returns the devices with a removed or void seat, even if they have another."""
        return {seat.device for seat in self.seats.values() if not self.is_current(seat.id)}

    def tokens_made_by(self, devices: Collection[bytes]) -> list[Seat]:
        """Returns the seats of the bots that these devices admitted, under any seat of theirs."""
        return [
            seat
            for seat in self.members
            if seat.parent and seat.invite is None and self.seats[seat.parent].device in devices
        ]

    def may_remove(self, admin: Seat, target: Seat) -> bool:
        return admin.role == "admin" and (
            target.role != "admin" or self._is_within(target.parent, admin)
        )

    def may_revoke(self, admin: Seat, invite: Invite) -> bool:
        return admin.role == "admin" and (
            invite.role != "admin" or self._is_within(invite.maker, admin)
        )

    def invites_closed_with(self, seat: Seat) -> list[bytes]:
        """Returns the invites that a removal of this seat revokes: those it made or joined by."""
        return [i.id for i in self.invites.values() if i.maker == seat.id or i.id == seat.invite]

    def erased_ids(self) -> Iterable[bytes]:
        return self._erasers.keys()

    def is_erased(self, record: Record) -> bool:
        """Whether a valid erase names the record.

        A member can erase only what their device wrote as a member, and so never a locked entry.
        """
        erasers = self._erasers.get(record.id, ())
        is_own = record.header.signer in erasers and not self.is_by_an_admin(record)
        return not record.header.membership and (None in erasers or is_own)

    def is_by_an_admin(self, record: Record) -> bool:
        seat = self.seats.get(record.header.seat or b"")
        return seat is not None and seat.role == "admin"

    def _register(self, record: Record, fields: dict[str, Any]) -> None:
        """Notes the seat, invite or seals that a record claims, whether or not it is valid."""
        header = record.header
        if header.type == "invite" and header.seat:
            key, role, expires = fields["key"], fields["role"], fields["expires"]
            self.invites[record.id] = Invite(record.id, key, role, expires, header.seat)
        elif header.type == "keys":
            for key, recipient, _ in fields["seals"]:
                self.holders[key] |= {header.signer, recipient}
        elif device := device_seated_by(record):
            invite = self.invites[fields["invite"]] if header.type == "join" else None
            parent = invite.maker if invite else header.seat
            role = invite.role if invite else fields["role"] if parent else "admin"
            depth = self.seats[parent].depth + 1 if parent else 0
            through = invite.id if invite else None
            self.seats[record.id] = Seat(
                record.id, device, role, parent, through, depth, header.time
            )

    def _is_valid(self, seat: Seat) -> bool:
        if seat.invite is None:
            return seat.parent is None or seat.id in self.valid
        return seat.invite in self.valid and seat.id in self.revoked.get(seat.invite, (seat.id,))

    def _kept_by_removals(self, seat: Seat) -> set[bytes] | None:
        kept: set[bytes] | None = None
        for tips in self.removals.get(seat.id, ()):
            reached: set[bytes] = set()
            for tip in tips:
                step: bytes | None = tip
                while step in self._previous and step not in reached:
                    reached.add(step)
                    step = self._previous[step]
            kept = reached if kept is None else kept & reached
        return kept

    def _apply(self, seat: Seat, record: Record, fields: dict[str, Any]) -> None:
        """Gives effect to a record that `seat` wrote before any removal of it."""
        admin = seat.role == "admin"
        match record.header.type:
            case "admit" | "invite" if admin:
                self.valid.add(record.id)
            case "keys":
                for key, recipient, _ in fields["seals"]:
                    self.sealed_to[key].add(recipient)
                if made := fields.get("made"):
                    self._made_after[made].update(_awaited(record, fields))
            case "name":
                self.names.append((fields["serial"], seat.id, record))
            case "expire" if admin:
                self.expired.add(fields["invite"])
            case "revoke":
                invite = self.invites.get(fields["invite"])
                if invite and self.may_revoke(seat, invite):
                    self._revoke(invite.id, fields["joins"])
                    self.closings.add(record.id)
            case "remove":
                target = self.seats.get(fields["seat"])
                if target and self.may_remove(seat, target):
                    self.removals.setdefault(target.id, []).append(fields["tips"])
                    self.departures += [] if target.is_token else [record]
                    self.closings.update((record.id, *_awaited(record, fields)))
                    for closed in self.invites_closed_with(target):
                        self._revoke(closed, fields["joins"])
            case "erase" if seat.role != "reader":
                self.erases.append(record)
                for erased in fields["records"]:
                    self._erasers[erased].add(None if admin else seat.device)

    def _revoke(self, invite: bytes, joins: tuple[bytes, ...]) -> None:
        self.revoked[invite] = self.revoked.get(invite, frozenset(joins)) & frozenset(joins)

    def _is_within(self, seat: bytes | None, ancestor: Seat) -> bool:
        while seat is not None and seat != ancestor.id:
            seat = self.seats[seat].parent
        return seat is not None


def _awaited(record: Record, fields: dict[str, Any]) -> tuple[bytes, ...]:
    """Returns the membership records that must be here before this one has any effect."""
    return (fields.get("after") or ()) if record.header.type in ("keys", "remove") else ()


def roster_of(log: Log) -> Roster:
    """Returns the log's roster, which is cached until the log's stamp changes."""
    stamp = log.stamp
    known: tuple[bytes, Roster] | None = log.txn.memo.get((Roster, log.name))
    if known is None or known[0] != stamp:
        known = log.txn.memo[Roster, log.name] = stamp, Roster(map(log.get, log.membership()))
    return known[1]
