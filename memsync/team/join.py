"""How a checkout comes to have a team: by founding one, or by joining one."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from memsync.brain.carry import carry_voided_work
from memsync.brain.catchup import catch_up
from memsync.brain.state import checked
from memsync.errors import MemsyncError
from memsync.log import credentials, keyring, team
from memsync.log.admission import Intake, admit, verify
from memsync.log.author import Author, not_a_member
from memsync.log.chains import Log
from memsync.log.clear import ROLES
from memsync.log.codec import Malformed
from memsync.log.crypto import KeyPair
from memsync.log.record import decode, team_id
from memsync.log.roster import roster_of
from memsync.log.store import Store
from memsync.project.bindings import Binding, Bindings
from memsync.project.checkout import Checkout, has_old_store
from memsync.project.home import Home
from memsync.project.project import Project
from memsync.project.repositories import matching
from memsync.project.views import Views
from memsync.sync import remotes
from memsync.sync.addresses import check_url
from memsync.sync.addresses import display_url as shown_url
from memsync.sync.transports import fetch_membership
from memsync.system import git
from memsync.system.files import make_private_folder, remove_folder
from memsync.team import migration, placement, solo
from memsync.team.remote_list import (
    list_remotes,
    remember_team,
    resolve_git_names,
    resolved_git_names,
    site_of,
)
from memsync.team.sources import source_at
from memsync.team.sync import (
    as_for_a_bot,
    lacks_keys,
    merge_source,
    pull_changes,
    push_changes,
    sync_changes,
)


def found_team(checkout: Checkout, name: str | None) -> None:
    """Safe to repeat: with a team already there, it at most changes this device's name."""
    home, shown = Home(checkout.home), _name(checkout, name)
    device = home.device()
    with placement.arranging(checkout) as checkout:
        if binding := checkout.bindings.of(checkout.clone):  # another `init` may have been first
            checkout = checkout.on(binding) if not _team_in(checkout) else checkout
        if _team_in(checkout):
            with Store(checkout.store).write() as txn:
                if name is not None:
                    _rename(Author(Log(txn), device), shown)
                _note_owner(Views.of(txn, checkout.private_log), device)
            return
        recovery = KeyPair()
        secret = credentials.Pass("recovery", team_id(recovery.public), recovery.seed, {})
        home.keep_recovery_key(secret.team, secret.encode())
        place = placement.place_for(checkout, secret.team, device)
        with _setting_up(checkout.on(place), secret.team) as views:
            team.found(views.team.log, recovery, device, shown)
            _note_owner(views, device)
        _move_in(checkout, place, device, name)


def join_team(
    checkout: Checkout, invite: str | None, name: str | None, bundle: Path | None
) -> None:
    """Take a seat. The entries come with the sync that follows."""
    ticket = None if invite is None else credentials.decode(invite, "invite", "recovery")
    device = Home(checkout.home).device()
    if checkout.is_in_place:  # it could not be moved, and this says why
        checkout = migration.take_over(checkout, device)
    for each in {_team_in(checkout), ticket.team if ticket else _suggested_team(checkout)}:
        migration.move_other_clones(checkout, each)
    target, urls, raws = _find_team(checkout, ticket, device, bundle)
    urls = {remotes.check_name(remote): check_url(url) for remote, url in urls.items()}
    key, shown = KeyPair(ticket.seed) if ticket else None, _name(checkout, name)
    earlier = None
    if _team_in(checkout):
        with Store(checkout.store).read() as txn:
            if Log(txn).team != target:
                solo.check_may_leave(Log(txn), device)
            earlier = _known_name(Log(txn), device, None)
    with placement.arranging(checkout) as checkout:
        place = placement.place_for(checkout, target, device)
        with _setting_up(checkout.on(place), target) as views:
            log = views.team.log
            _take(log, raws, device)
            author = Author(log, device)
            if name is None:
                shown = _known_name(log, device, key) or earlier or shown
            if key and ticket and ticket.kind == "recovery":
                _recover(author, key, shown)
            elif key and _gains_by(author, key):
                team.join(author, key, shown)
            elif name is not None and roster_of(log).seat_of(device.public):
                _rename(author, shown)
            # Someone who was removed may still come back to what is theirs on this machine.
            is_returning = not key and checkout.on(place).local.exists()
            if roster_of(log).seat_of(device.public) is None and not is_returning:
                raise not_a_member(roster_of(log), device.public)
            carry_voided_work(author, Author(views.private.log, device))
            remotes.set_urls(log, remotes.urls(log) | urls)
            resolve_git_names(log, checkout)
            _note_owner(views, device)
        _move_in(checkout, place, device, name)


def first_sync(brain: Project, bundle: Path | None, *, publish: bool) -> None:
    """Fetch the team's entries after `join_team`, and settle those from a team of one."""
    remember_team(brain)
    try:
        if bundle is not None:
            merge_source(brain, bundle)
        elif list_remotes(brain):
            sync_changes(brain)
        with brain.writing() as views:
            editors = (brain.editor(views, view) for view in views.here)
            before = views.team.log.last
            solo.settle(*editors, publish=publish)
            has_news = views.team.log.last > before
        if has_news and bundle is None and list_remotes(brain):
            push_changes(brain)
    except MemsyncError as error:
        if bundle is None and error.code not in remotes.REMOVED_CODES:
            finish = "join --publish" if publish else "sync"
            error.message = f"you have joined, but {error.message}"
            error.hint = f"run `memsync {finish}` to finish; {error.hint}"
        raise


def open_as_bot(checkout: Checkout, opened: Callable[[Checkout], Project]) -> Project:
    """The project of a checkout that acts with a token, which must be able to read every entry."""
    try:
        project = opened(arrive_as_bot(checkout, opened))
    except MemsyncError as error:
        raise as_for_a_bot(error) from None
    if lacks_keys(project):
        pull_changes(project)  # which fails while it still does
    return project


def arrive_as_bot(checkout: Checkout, opened: Callable[[Checkout], Project]) -> Checkout:
    """Give the token a store, and pull once in each new checkout. After that it pulls when told."""
    token = credentials.decode(checkout.token, "token")
    device = KeyPair(token.seed)
    if _team_in(checkout):
        return checkout
    users = Bindings(checkout.disk, "").of(checkout.clone)
    if users and placement.team_of(users.store) != token.team:
        raise MemsyncError(
            "wrong_team", "MEMSYNC_TOKEN is for another team than this checkout's", "unset it"
        )
    urls = {remotes.check_name(name): check_url(url) for name, url in token.remotes.items()}
    with placement.arranging(checkout) as checkout:
        place = placement.place_for(checkout, token.team, device)
        target = checkout.on(place)
        is_known = bool(_team_in(target))
        raws = [] if is_known else _fetch(checkout, token.team, urls, None, device, False)
        with _setting_up(target, token.team) as views:
            log = views.team.log
            remotes.set_urls(log, urls | remotes.urls(log))
            resolve_git_names(log, checkout)
            _take(log, raws, device)
            _note_owner(views, device)
        make_private_folder(target.local)
    pull_changes(opened(target))
    with placement.arranging(checkout):
        for earlier in checkout.bindings.all():
            if not os.path.exists(earlier.anchor):  # a job's folder, long gone
                checkout.bindings.forget(earlier)
        skips = has_old_store(checkout.clone)
        return placement.bind(checkout, place._replace(skips_old_store=skips))


def belongs_elsewhere(checkout: Checkout) -> bool:
    """Whether this user is on another team for the same repository."""
    return not checkout.token and _suggested_team(checkout) != _team_in(checkout)


def _find_team(
    checkout: Checkout, ticket: credentials.Pass | None, device: KeyPair, bundle: Path | None
) -> tuple[bytes, dict[str, str], Sequence[bytes]]:
    """The team to join, its remotes, and the membership records that our store may lack."""
    present = _team_in(checkout)
    target = ticket.team if ticket else _suggested_team(checkout)
    raws: Sequence[bytes] = ()
    if bundle is not None:
        target, raws = _membership_in(bundle)
        if ticket and target != ticket.team:
            raise MemsyncError(
                "wrong_team", "the bundle and the invite are from different teams", "check both"
            )
    if not target:
        raise MemsyncError(
            "no_invite",
            "this user is not known to be on a team for this repository",
            "ask an admin to run `memsync invite`, then run `memsync join INVITE`",
        )
    if present not in (b"", target):  # before anyone is kept waiting on the network
        with Store(checkout.store).read() as txn:
            solo.check_may_leave(Log(txn), device)
    ours = checkout.on(placement.place_for(checkout, target, device))
    is_here = bool(_team_in(ours))
    is_recovery = bool(ticket and ticket.kind == "recovery")
    urls = ticket.remotes if ticket else {} if is_here else Home(checkout.home).remotes_of(target)
    if is_recovery and present:  # the key may be years older than the team's remotes
        urls = _remotes_in(checkout) or urls
    if bundle is not None or (is_here and not ticket):
        return target, urls, raws
    if is_recovery and not (urls or is_here):
        raise MemsyncError(
            "no_remote",
            "this recovery key was printed before the team had a remote",
            "run `memsync init` and `memsync remote add origin URL` here, then join again; "
            "or add --from BUNDLE",
        )
    key = KeyPair(ticket.seed) if ticket else None
    return target, urls, _fetch(ours, target, urls, key, device, is_here)


def _suggested_team(checkout: Checkout) -> bytes:
    """The team that `join` with no invite means, going by the repository, or nothing."""
    present = _team_in(checkout)
    if present:
        with Store(checkout.store).read() as txn:
            if len({seat.device for seat in roster_of(Log(txn)).members if seat.parent}) > 1:
                return present
    known = matching(checkout.disk, checkout.clone)
    stores = [each.store for like, _, each in known if like > 0 and "-bot-" not in each.store]
    # Of two teams of one, the later was the `init` by mistake.
    since = _created(checkout.store)
    older = (name for name in stores if _created(checkout.disk / "stores" / name) < since)
    return Home(checkout.home).team_for(checkout) or next(map(placement.team_of, older), present)


def _created(store: Path) -> float:
    """When the store was made. One that does not exist counts as later than any other."""
    return os.path.getmtime(store / "FORMAT") if Store.exists(store) else float("inf")


def _team_in(checkout: Checkout) -> bytes:
    """The team whose records the checkout's store holds. Empty if there is none."""
    if not Store.exists(checkout.store):
        return b""
    with Store(checkout.store).read() as txn:
        return Log(txn).team


def _remotes_in(checkout: Checkout) -> dict[str, str]:
    with Store(checkout.store).read() as txn:
        return remotes.urls(Log(txn))


@contextmanager
def _setting_up(checkout: Checkout, team: bytes) -> Iterator[Views]:
    """A transaction in the checkout's store. If a new store's first one fails, none is left."""
    is_new = not Store.exists(checkout.store)
    try:
        with Store(checkout.store, create=True).write() as txn:
            placement.start_logs(txn, checkout, team)
            views = Views.of(txn, checkout.private_log)
            catch_up(views.team)
            yield views
            for view in views:
                catch_up(view)
    except MemsyncError:
        if is_new:
            remove_folder(checkout.store)
        raise


def _move_in(checkout: Checkout, place: Binding, device: KeyPair, name: str | None) -> None:
    """Bind the checkout, and bring along what its repository had under another team or key."""
    target, team_id = checkout.on(place), placement.team_of(place.store).hex()
    sources = [checkout] if checkout.store != target.store and _team_in(checkout) else []
    for likeness, repository, known in matching(checkout.disk, checkout.clone):
        is_earlier_keys = known.store != place.store and known.store.rpartition("-")[0] == team_id
        if likeness > 0 and is_earlier_keys and repository != checkout.local.name:
            sources.append(checkout.on(Binding(known.store, repository)))
    if name is not None and migration.is_claimed(checkout, bytes.fromhex(team_id), name):
        sources.append(checkout.in_place())
    for source in filter(_team_in, sources):
        placement.move_repository(source, place, device)
    if checkout.in_place() not in sources:
        placement.bind(checkout, place._replace(skips_old_store=has_old_store(checkout.clone)))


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
    failures, resolved = [], {}
    if is_here:
        with Store(checkout.store).read() as txn:
            resolved = resolved_git_names(Log(txn))
    for url in urls.values():
        for key in filter(None, (invite, device)):  # a member needs no live invite
            try:
                with tempfile.TemporaryDirectory() as mirrors:  # there may be no store yet
                    site = site_of(checkout, Path(mirrors))._replace(resolved=resolved)
                    return fetch_membership(url, target, key, site)
            except MemsyncError as error:
                if error.code == "unknown_invite" and key is device:
                    error = MemsyncError(
                        "not_a_member",
                        f"{shown_url(url)} does not know this device",
                        "give an invite, or add --from BUNDLE",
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
        given = (git.run_text(checkout.root, "config", "user.name") or user)[:100]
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
