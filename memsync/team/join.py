"""Joins a team with an invite or a recovery key, or as a member in a new clone."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from memsync.brain.carry_over import keep_held_work
from memsync.errors import MemsyncError
from memsync.log import credentials, keyring, team
from memsync.log.author import Author, not_a_member
from memsync.log.chains import Log
from memsync.log.codec import Malformed
from memsync.log.crypto import KeyPair
from memsync.log.membership_fields import ROLES
from memsync.log.record import decode
from memsync.log.roster import roster_of
from memsync.log.store import Store
from memsync.project.checkout import Checkout
from memsync.project.home import Home
from memsync.project.project import Project
from memsync.project.repositories import matching_repositories
from memsync.sync import remotes
from memsync.team import migration, placement, solo
from memsync.team.bundles import merge_source, open_source
from memsync.team.remote_list import (
    list_remotes,
    remember_team,
    resolve_git_names,
)
from memsync.team.store_setup import (
    admit_membership,
    bind_and_merge,
    device_name,
    fetch_team,
    likeliest,
    rename_device,
    save_owner_name,
    setup_transaction,
    team_in,
    ways_to_remotes,
)
from memsync.team.sync import push_changes, sync_changes


def join_team(
    checkout: Checkout, invite: str | None, name: str | None, bundle: Path | None
) -> None:
    """Makes this device a member and binds the checkout. `first_sync` then fetches the entries."""
    credential = None if invite is None else credentials.decode(invite, "invite", "recovery")
    device = Home(checkout.home).device()
    if checkout.is_in_place:  # its old store failed to move; trying again raises the cause
        checkout = migration.move_old_store(checkout, device)
    for each in {team_in(checkout), credential.team if credential else _suggested_team(checkout)}:
        migration.move_other_clones(checkout, each)
    target, urls, raws = _find_team(checkout, credential, device, bundle)
    key, shown = KeyPair(credential.seed) if credential else None, device_name(checkout, name)
    earlier = None
    if team_in(checkout):
        with Store(checkout.store).read() as txn:
            if Log(txn).team != target:
                solo.check_may_leave(Log(txn), device)
            earlier = _known_name(Log(txn), device, None)
    with placement.lock_data_folder(checkout) as checkout:
        place = placement.place_for(checkout, target, device)
        with setup_transaction(checkout.on(place), target) as views:
            log = views.team.log
            admit_membership(log, raws, device)
            author = Author(log, device)
            if name is None:
                shown = _known_name(log, device, key) or earlier or shown
            if key and credential and credential.kind == "recovery":
                _recover(author, key, shown)
            elif key and _invite_adds_role(author, key):
                team.join(author, key, shown)
            elif name is not None and roster_of(log).seat_of(device.public):
                rename_device(author, shown)
            # Someone who was removed may still come back to what is theirs on this machine.
            is_returning = not key and checkout.on(place).local.exists()
            if roster_of(log).seat_of(device.public) is None and not is_returning:
                raise not_a_member(roster_of(log), device.public)
            keep_held_work(author, Author(views.private.log, device))
            remotes.set_urls(log, remotes.urls(log) | urls)
            resolve_git_names(log, checkout)
            save_owner_name(views, device)
        bind_and_merge(checkout, place, device, name)


def first_sync(project: Project, bundle: Path | None, *, publish: bool) -> None:
    """Fetches the team's entries, then deals with those that came from a team of one."""
    remember_team(project)
    try:
        if bundle is not None:
            merge_source(project, bundle)
        elif list_remotes(project):
            sync_changes(project)
        with project.writing() as views:
            editors = (project.writer(views, view) for view in views.team_and_private)
            before = views.team.log.last
            solo.reconcile(*editors, publish=publish)
            has_news = views.team.log.last > before
        if has_news and bundle is None and list_remotes(project):
            push_changes(project)
    except MemsyncError as error:
        if bundle is None and error.code not in remotes.REMOVED_CODES:
            finish = "join --publish" if publish else "sync"
            error.message = f"you have joined, but {error.message}"
            error.hint = f"run `memsync {finish}` to finish; {error.hint}"
        raise


def has_other_team(checkout: Checkout) -> bool:
    """Whether this user is on another team for the same repository."""
    return not checkout.token and _suggested_team(checkout) != team_in(checkout)


def _find_team(
    checkout: Checkout,
    credential: credentials.Credential | None,
    device: KeyPair,
    bundle: Path | None,
) -> tuple[bytes, dict[str, str], Sequence[bytes]]:
    """Returns the team to join, its remotes, and the membership records that our store may lack."""
    current = team_in(checkout)
    target = credential.team if credential else _suggested_team(checkout)
    raws: Sequence[bytes] = ()
    if bundle is not None:
        target, raws = _membership_in(bundle)
        if credential and target != credential.team:
            raise MemsyncError(
                "wrong_team", "the bundle and the invite are from different teams", "check both"
            )
    if not target:
        raise MemsyncError(
            "no_invite",
            "this user is not known to be on a team for this repository",
            "ask an admin to run `memsync invite`, then run `memsync join INVITE`",
        )
    if current not in (b"", target):  # before anyone is kept waiting on the network
        with Store(checkout.store).read() as txn:
            solo.check_may_leave(Log(txn), device)
    ours = checkout.on(placement.place_for(checkout, target, device))
    has_store = bool(team_in(ours))
    is_recovery = bool(credential and credential.kind == "recovery")
    if credential:
        urls = credential.remotes
    else:
        urls = {} if has_store else Home(checkout.home).remotes_of(target)
    if is_recovery and current:  # the key may be years older than the team's remotes
        urls = _remotes_in(checkout) or urls
    ways = ways_to_remotes(ours, urls)
    if bundle is not None or (has_store and not credential):
        return target, likeliest(ways), raws
    if is_recovery and not (urls or has_store):
        raise MemsyncError(
            "no_remote",
            "this recovery key was printed before the team had a remote",
            "run `memsync init` and `memsync remote add origin URL` here, then join again; "
            "or add --from BUNDLE",
        )
    key = KeyPair(credential.seed) if credential else None
    return target, *fetch_team(ours, target, ways, key, device)


def _suggested_team(checkout: Checkout) -> bytes:
    """Returns the team that `join` means without an invite, going by the repository, or `b""`."""
    current = team_in(checkout)
    if current:
        with Store(checkout.store).read() as txn:
            if len({seat.device for seat in roster_of(Log(txn)).members if seat.parent}) > 1:
                return current
    known = matching_repositories(checkout.disk, checkout.clone)
    stores = [each.store for like, _, each in known if like > 0 and "-bot-" not in each.store]
    # Of two teams of one, the later was the `init` by mistake.
    since = _created(checkout.store)
    older = (name for name in stores if _created(checkout.disk / "stores" / name) < since)
    return Home(checkout.home).team_for(checkout) or next(map(placement.team_of, older), current)


def _created(store: Path) -> float:
    """Returns when the store was made. One that does not exist counts as later than any other."""
    return os.path.getmtime(store / "FORMAT") if Store.exists(store) else float("inf")


def _remotes_in(checkout: Checkout) -> dict[str, str]:
    with Store(checkout.store).read() as txn:
        return remotes.urls(Log(txn))


def _recover(author: Author, recovery: KeyPair, name: str) -> None:
    """Adds this device as an admin, directly under the recovery key."""
    keyring.collect(author.log, recovery)
    seat = roster_of(author.log).seat_of(author.device.public)
    if seat is None or seat.role != "admin" or seat.depth > 1:
        team.admit(Author(author.log, recovery), author.device, "admin", name)


def _invite_adds_role(author: Author, invite: KeyPair) -> bool:
    """Whether the invite gives this device a seat, or a stronger role than it has."""
    roster = roster_of(author.log)
    seat = roster.seat_of(author.device.public)
    return seat is None or any(
        offer.key == invite.public and ROLES.index(offer.role) < ROLES.index(seat.role)
        for offer in roster.live_invites
    )


def _membership_in(bundle: Path) -> tuple[bytes, Sequence[bytes]]:
    """Returns a bundle's team and its membership records."""
    raws: list[bytes] = []
    with open_source(bundle, ()) as (found, batches):
        for raw in (raw for batch in batches for raw in batch):
            try:
                if not decode(raw).header.membership:
                    break
            except Malformed:
                continue  # the merge that follows reports it
            raws.append(raw)
    return found, raws


def _known_name(log: Log, device: KeyPair, key: KeyPair | None) -> str | None:
    """Returns what the team in `log` last called this device. `key` may be needed to read that."""
    if key:
        keyring.collect(log, key)
    names = keyring.names_of(log)
    seats = [seat.id for seat in roster_of(log).seats.values() if seat.device == device.public]
    return next(filter(None, map(names.get, reversed(seats))), None)
