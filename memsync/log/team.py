"""Changes the team, by writing membership records."""

from __future__ import annotations

from collections.abc import Sequence

from memsync.errors import MemsyncError
from memsync.log import keyring
from memsync.log.author import Author
from memsync.log.chains import Log, now
from memsync.log.crypto import KeyPair
from memsync.log.record import team_id
from memsync.log.roster import Invite, Roster, Seat, roster_of

_IDS_PER_RECORD = 10_000


def create_team(log: Log, recovery: KeyPair, founder: KeyPair, name: str) -> None:
    """Starts a new team's log, with `recovery` as its root and `founder` as its first admin."""
    log.start(team_id(recovery.public))
    Author(log, recovery).declare("root", {})
    admit(Author(log, recovery), founder, "admin", name)


def admit(author: Author, device: KeyPair, role: str, name: str) -> None:
    """Seats a device without an invite: a founder, a bot, or whoever holds the recovery key."""
    require_admin(author, "admit a device")
    author.declare("admit", {"device": device.public, "role": role})
    author.share_keys()
    rename(Author(author.log, device), name)
    author.log.mark_sent(author.log.last)  # a bot's key is not kept, so it cannot be signed again


def rename(author: Author, name: str) -> None:
    """Sets the name that teammates see for the author's seat."""
    seat = author.seat().id
    serial = sum(named == seat for _, named, _ in roster_of(author.log).names)
    author.declare("name", {"serial": serial}, {"name": name})


def invite(author: Author, role: str, expires: int) -> tuple[bytes, KeyPair]:
    """Makes an invite, and returns its id and the key to give to the invited person."""
    require_admin(author, "invite people")
    key = KeyPair()
    record = author.declare("invite", {"key": key.public, "role": role, "expires": expires})
    author.share_keys()
    return record.id, key


def open_invite(roster: Roster, key: bytes, time: int) -> Invite:
    """Returns the invite with this key, or raises why it cannot be used."""
    found = next(
        (i for i in roster.invites.values() if i.key == key and i.id in roster.valid), None
    )
    fresh = "ask an admin for a new one: `memsync invite`"
    if found is None:
        raise MemsyncError(
            "unknown_invite",
            "the team has no record of this invite",
            "ask whoever made it to run `memsync push`, or to make a new bundle",
        )
    if found.id in roster.revoked:
        raise MemsyncError("revoked_invite", "this invite was revoked", fresh)
    if found.id in roster.expired or found.expires <= time:
        clocks = "If it is new, a clock is wrong: yours, an admin's or the relay's"
        raise MemsyncError("expired_invite", "this invite has expired", f"{fresh}. {clocks}")
    return found


def join(author: Author, key: KeyPair, name: str) -> None:
    """Takes a seat for the author's device with an invite's key."""
    log = author.log
    invite_id = open_invite(roster_of(log), key.public, now()).id
    keyring.collect(log, key)
    proof = key.sign("join", log.team + invite_id + author.device.public)
    author.declare("join", {"invite": invite_id, "proof": proof})
    author.share_keys()
    rename(author, name)


def maintain_team(author: Author, *, has_pulled: bool) -> str | None:
    """Does what a member owes the team at each sync: closes expired invites, and passes keys on.

    Returns the author's role, or None if it may not write.
    """
    roster = roster_of(author.log)
    seat = roster.seat_of(author.device.public)
    if seat is None or roster.needs_upgrade:
        return None
    for live in roster.live_invites:
        if seat.role == "admin" and live.expires <= now():
            author.declare("expire", {"invite": live.id})
    if has_pulled:  # a revocation voids the joins that it has not seen
        revoke_missed_invites(author)
    author.share_keys()
    return seat.role


def open_invites(roster: Roster) -> list[Invite]:
    """Returns the invites that are not revoked, even if they have expired.

    Someone who is removed may have seen one, or have a device that joined through one and has
    stayed offline.
    """
    usable = roster.valid - roster.revoked.keys()
    return [each for each in roster.invites.values() if each.id in usable]


def _has_expired(roster: Roster, invite: Invite) -> bool:
    return invite.id in roster.expired or invite.expires <= now()


def revoke_missed_invites(author: Author) -> None:
    """Revokes the open invites that a person's removal missed, or was not allowed to revoke."""
    log, device, roster = author.log, author.device.public, roster_of(author.log)
    if roster.seat_of(device) is None or roster.needs_upgrade:
        return
    for each in open_invites(roster) if roster.departures else ():
        number = log.find(each.id)
        header = log.get(number).header
        # Its maker knows which came first, and a remover what it had seen. Others go by clocks,
        # once it has expired.
        has_expired = _has_expired(roster, each)
        if any(
            (device in (header.signer, removal.header.signer) and number < log.find(removal.id))
            or (has_expired and header.time <= removal.header.time)
            for removal in roster.departures
        ):
            _revoke_if_allowed(author, each)


def require_admin(author: Author, action: str) -> Seat:
    seat = author.seat()
    if seat.role != "admin":
        raise MemsyncError(
            "forbidden",
            f"only an admin can {action}, and you are a {seat.role}",
            "`memsync members` shows who the admins are",
        )
    return seat


def revoke(author: Author, target: Invite) -> None:
    """Revokes an invite, which voids the joins through it that this replica has not seen."""
    roster = roster_of(author.log)
    if not roster.may_revoke(require_admin(author, "revoke an invite"), target):
        raise MemsyncError(
            "forbidden",
            "an invite for admins can be revoked only by its maker, or by an admin above them",
            "ask one of them",
        )
    _revoke_if_allowed(author, target)
    author.share_keys()


def _revoke_if_allowed(author: Author, target: Invite) -> None:
    roster = roster_of(author.log)
    if target.id not in roster.revoked and roster.may_revoke(author.seat(), target):
        author.declare("revoke", {"invite": target.id, "joins": _joins(roster, [target.id])})


def remove(author: Author, targets: Sequence[Seat], *, has_pulled: bool = True) -> None:
    """Removes seats. What this replica has seen from them stays, and what comes later is held.

    Unless it `has_pulled`, live invites wait for the next sync, or it would void teammates' joins.
    """
    admin = require_admin(author, "remove people")
    roster = roster_of(author.log)
    for target in targets:
        if not roster.may_remove(admin, target):
            raise MemsyncError(
                "forbidden",
                "an admin can be removed only from above: by whoever invited them, "
                "or by someone above that",
                "ask that admin, or give the team's recovery key with --recovery-key",
            )
        tips = author.log.tip_ids(target.device)[:_IDS_PER_RECORD]
        joins = _joins(roster, roster.invites_closed_with(target))
        # Without these it would name nobody, or seem to void the target's own removals.
        after = [target.id, *(t for t in tips if author.log.is_membership(author.log.find(t)))]
        author.declare("remove", {"seat": target.id, "tips": tips, "joins": joins, "after": after})
    if not all(target.is_token for target in targets):
        for each in open_invites(roster := roster_of(author.log)):
            if has_pulled or _has_expired(roster, each):
                _revoke_if_allowed(author, each)
    author.share_keys()


def _joins(roster: Roster, invites: Sequence[bytes]) -> list[bytes]:
    return [s.id for s in roster.seats.values() if s.invite in invites and s.id in roster.valid]
