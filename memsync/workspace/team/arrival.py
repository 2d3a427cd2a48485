"""How a checkout comes to have a team: by founding one, or by joining one."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from memsync.brain.carry import Carried, carry_in, carry_voided_work, entries_of
from memsync.brain.catchup import catch_up
from memsync.brain.state import checked
from memsync.errors import MemsyncError
from memsync.log import keyring, passes, team
from memsync.log.admission import Intake, admit, verify
from memsync.log.author import Author, not_a_member
from memsync.log.chains import Log
from memsync.log.clear import ROLES
from memsync.log.codec import Malformed
from memsync.log.crypto import KeyPair
from memsync.log.record import decode, team_id
from memsync.log.roster import roster_of
from memsync.log.store import Store
from memsync.sync import remotes
from memsync.sync.addresses import check_url
from memsync.sync.addresses import shown as shown_url
from memsync.sync.transports import fetch_membership
from memsync.workspace.checkout import Checkout
from memsync.workspace.home import Home
from memsync.workspace.project import Views
from memsync.workspace.team.remote_list import site_of
from memsync.workspace.team.sources import source_at
from memsync.workspace.team.syncing import Syncing


def found_team(checkout: Checkout, name: str | None) -> None:
    """Safe to repeat: with a team already there, it at most changes this device's name."""
    home, shown = Home(checkout.home), _name(checkout, name)
    device = home.device()
    with _setting_up(checkout) as views:
        log = views.team.log
        if not log.team:
            recovery = KeyPair()
            secret = passes.Pass("recovery", team_id(recovery.public), recovery.seed, {})
            home.keep_recovery_key(secret.team, secret.encode())
            team.found(log, recovery, device, shown)
        elif name is not None:
            _rename(Author(log, device), shown)
        _note_owner(views, device)


def join_team(
    checkout: Checkout, invite: str | None, name: str | None, bundle: Path | None
) -> None:
    """Take a seat. The entries come with the sync that follows."""
    ticket = None if invite is None else passes.decode(invite, "invite", "recovery")
    home, shown = Home(checkout.home), _name(checkout, name)
    device = home.device()
    present = _present_team(checkout, device, ticket.team if ticket else None)
    known = (ticket.team, ticket.remotes) if ticket else home.team_for(checkout) or present
    if ticket and ticket.kind == "recovery" and present and present[1]:
        known = ticket.team, present[1]  # the key may be years older than the team's remotes
    key = KeyPair(ticket.seed) if ticket else None
    if bundle is not None:
        found, raws = _membership_in(bundle)
        if ticket and found != ticket.team:
            raise MemsyncError(
                "wrong_team", "the bundle and the invite are from different teams", "check both"
            )
        target, urls = known if known and known[0] == found else (found, {})
    elif known is None:
        raise MemsyncError(
            "no_invite",
            "this user is not known to be on a team for this repository",
            "ask an admin to run `memsync invite`, then run `memsync join INVITE`",
        )
    else:
        target, urls = known
        is_here = present is not None and present[0] == target
        if ticket and ticket.kind == "recovery" and not (urls or is_here):
            raise MemsyncError(
                "no_remote",
                "this recovery key was printed before the team had a remote",
                "run `memsync init` and `memsync remote add origin URL` here, then join again; "
                "or add --from BUNDLE",
            )
        raws = [] if is_here and not key else _fetch(checkout, target, urls, key, device, is_here)
    urls = {remotes.check_name(remote): check_url(url) for remote, url in urls.items()}
    with _setting_up(checkout) as views:
        log = views.team.log
        carried: list[Carried] = []
        earlier = _known_name(log, device, None)
        if log.team != target:
            _check_may_leave(log, device)
            carried = entries_of(views.team)
            log.start(target)
        _take(log, raws, device)
        author = Author(log, device)
        if name is None:
            shown = _known_name(log, device, key) or earlier or shown
        if key and ticket and ticket.kind == "recovery":
            _recover(author, key, shown)
        elif key and _gains_by(author, key):
            team.join(author, key, shown)
        elif name is not None:
            _rename(author, shown)
        if roster_of(log).seat_of(device.public) is None:
            raise not_a_member(roster_of(log), device.public)
        private = Author(views.private.log, device)
        carry_in(carried, author, private)
        carry_voided_work(author, private)
        remotes.set_urls(log, remotes.urls(log) | urls)
        _note_owner(views, device)


def arrive_as_bot(checkout: Checkout) -> None:
    """Give a fresh checkout the token's team, with the membership records alone."""
    token = passes.decode(checkout.token, "token")
    device = KeyPair(token.seed)
    present = _present_team(checkout, device, None)
    if present and present[0] != token.team:
        raise MemsyncError(
            "wrong_team", "MEMSYNC_TOKEN is for another team than this checkout's", "unset it"
        )
    if present is None:
        urls = {remotes.check_name(name): check_url(url) for name, url in token.remotes.items()}
        raws = _fetch(checkout, token.team, urls, None, device, False)
        with _setting_up(checkout) as views:
            log = views.team.log
            if not log.team:
                log.start(token.team)
                remotes.set_urls(log, urls)
            _take(log, raws, device)
            _note_owner(views, device)


def pull_once(brain: Syncing) -> None:
    """A bot's first look at a checkout. After that it pulls when it is told to."""
    mark = b"pulled" + brain._device.public
    with brain._store.read() as txn:
        if Log(txn).meta.get(mark) is not None:
            return
    brain.pull()
    with brain._store.write() as txn:
        Log(txn).meta.put(mark)


def first_sync(brain: Syncing, bundle: Path | None) -> None:
    brain._remember()
    if bundle is not None:
        brain.merge(bundle)
    elif brain.remotes():
        try:
            brain.sync()
        except MemsyncError as error:
            error.message = f"you have joined, but {error.message}"
            error.hint = f"run `memsync sync` to finish; {error.hint}"
            raise


def _take(log: Log, raws: Sequence[bytes], device: KeyPair) -> None:
    intake = Intake()
    admit(log, verify(log, raws, intake), intake)
    keyring.collect(log, device)


def _recover(author: Author, recovery: KeyPair, name: str) -> None:
    """Seat this device as an admin, directly under the recovery key."""
    keyring.collect(author.log, recovery)
    seat = roster_of(author.log).seat_of(author.device.public)
    if seat is None or seat.role != "admin" or seat.depth > 1:
        team.admit(Author(author.log, recovery), author.device, "admin", name)


@contextmanager
def _setting_up(checkout: Checkout) -> Iterator[Views]:
    store = Store(checkout.store, create=True)
    if checkout.store.name == ".memsync" and not (checkout.store / ".gitignore").exists():
        (checkout.store / ".gitignore").write_text("*\n")  # in case git comes later
    with store.write() as txn:
        if not (private := Log(txn, checkout.private_log)).team:
            private.start(os.urandom(16))
        views = Views.of(txn, checkout.private_log)
        catch_up(views.team)
        yield views
        for view in views:
            catch_up(view)


def _present_team(
    checkout: Checkout, device: KeyPair, target: bytes | None
) -> tuple[bytes, dict[str, str]] | None:
    if not Store.exists(checkout.store):
        return None
    with Store(checkout.store).read() as txn:
        log = Log(txn)
        if target not in (None, log.team):
            _check_may_leave(log, device)  # before anyone is kept waiting on the network
        return (log.team, remotes.urls(log)) if log.team else None


def _check_may_leave(log: Log, device: KeyPair) -> None:
    roster = roster_of(log)
    ever = {seat.device for seat in roster.seats.values() if seat.parent}
    current = {seat.device for seat in roster.members if seat.parent}
    if len(ever) > 1 and current != {device.public}:
        raise MemsyncError(
            "has_team",
            f"this checkout belongs to another team, of {len(ever)} devices",
            "join from a fresh clone; to take entries along, use `memsync export --jsonl FILE` "
            "here and `memsync import FILE` there",
        )


def _gains_by(author: Author, invite: KeyPair) -> bool:
    """Whether the invite gives this device a seat, or a stronger role than it has."""
    roster = roster_of(author.log)
    seat = roster.seat_of(author.device.public)
    return seat is None or any(
        offer.key == invite.public and ROLES.index(offer.role) < ROLES.index(seat.role)
        for offer in roster.live_invites
    )


def _fetch(
    checkout: Checkout,
    target: bytes,
    urls: dict[str, str],
    invite: KeyPair | None,
    device: KeyPair,
    is_here: bool,
) -> list[bytes]:
    failures = []
    for url in urls.values():
        for key in filter(None, (invite, device)):  # a member needs no live invite
            try:
                with tempfile.TemporaryDirectory() as mirrors:  # there may be no store yet
                    return fetch_membership(url, target, key, site_of(checkout, Path(mirrors)))
            except MemsyncError as error:
                if error.code == "unknown_invite" and key is device:
                    error = MemsyncError(
                        "not_a_member",
                        f"{shown_url(url)} does not know this device",
                        "run `memsync push` in the clone where you joined, or give an invite",
                    )
                failures.append(error)
                if error.code == "unreachable":
                    break
    if failures:
        raise min(failures, key=lambda error: error.code == "unreachable")
    if is_here:
        return []
    raise MemsyncError(
        "no_remote",
        "that team has no remote to fetch from",
        "ask a member for `memsync bundle FILE`, made after the invite, and add --from FILE",
    )


def _membership_in(bundle: Path) -> tuple[bytes, Sequence[bytes]]:
    raws: list[bytes] = []
    with source_at(bundle, ()) as (found, batches):
        for raw in (raw for batch in batches for raw in batch):
            try:
                if not decode(raw).header.membership:
                    break
            except Malformed:
                continue  # the merge that follows reports it
            raws.append(raw)
    return found, raws


def _name(checkout: Checkout, given: str | None) -> str:
    if given is None:
        user = os.environ.get("USER") or os.environ.get("USERNAME") or "someone"
        given = (checkout.git("config", "user.name") or user)[:100]
    name: str | None = checked(name=given)["name"]
    if name is None:
        raise MemsyncError(
            "invalid", "the name is empty", "say what teammates call you: --name NAME"
        )
    return name


def _known_name(log: Log, device: KeyPair, key: KeyPair | None) -> str | None:
    """What the team in `log` last called this device. `key` may be needed to read that."""
    if key:
        keyring.collect(log, key)
    names = keyring.names_of(log)
    seats = [seat.id for seat in roster_of(log).seats.values() if seat.device == device.public]
    return next(filter(None, map(names.get, reversed(seats))), None)


def _rename(author: Author, name: str) -> None:
    if keyring.names_of(author.log).get(author.seat().id) != name:
        team.rename(author, name)


def _note_owner(views: Views, device: KeyPair) -> None:
    """Private entries show the name that the team knows their writer by."""
    seat = roster_of(views.team.log).seat_of(device.public)
    if seat and (name := keyring.names_of(views.team.log).get(seat.id)):
        views.private.log.meta.save(b"owner", name)
