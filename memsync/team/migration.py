"""Moves the store that the first release kept inside a clone to the data folder.

The logs are merged while the old store's write lock is held, and its data is deleted before that
lock is let go, so an old process that is still running can write nothing that would be lost.
Until then the old store is whole; after that, only files that move one by one are left.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memsync.brain.carry_over import keep_held_work
from memsync.errors import MemsyncError
from memsync.log import credentials, wakeup
from memsync.log.author import Author
from memsync.log.chains import LOCAL, Log
from memsync.log.codec import digest
from memsync.log.crypto import KeyPair
from memsync.log.data_files import generations
from memsync.log.roster import roster_of
from memsync.log.store import Store
from memsync.log.tables import Txn
from memsync.project.bindings import MOVED_OUT
from memsync.project.checkout import UNBOUND, Checkout, has_old_store
from memsync.project.clone import find_clone, worktrees_of
from memsync.project.home import Home
from memsync.sync import remotes
from memsync.sync.addresses import with_target
from memsync.system.files import (
    locked,
    make_private_folder,
    read_json_or_empty,
    remove_folder,
    write_file,
)
from memsync.team import placement
from memsync.team.remote_list import ambiguous_git_names, resolve_git_names
from memsync.team.solo import check_may_leave
from memsync.team.store_merge import (
    destroy_store,
    merge_private_log,
    merge_remotes,
    merge_team_log,
    move_local_files,
)

# What is deleted from the old folder: indexes, git mirrors, locks and processes' logs.
_DISPOSABLE_PREFIXES = (
    *("log-", ".log-", "new.mdb", "text-", "vectors-", "git", "open.lock", "vault.lock", ".vault."),
    *("daemon", "dashboard", "bell", "witness", "hook", "export.lock", "repair.lock"),
)
_ENTRY_CACHES = ("census", "doubts", "half-lives")  # in a worktree's cache
_DAEMON_STOP_TIMEOUT = 10.0


def migrate_old_store(checkout: Checkout) -> Checkout:
    """Moves the clone's old store and returns the checkout. One that cannot move is used in place.

    A store that another device wrote is left alone, and the checkout does not use it.
    """
    old = checkout.clone.folder
    checkout = checkout.on(checkout.bindings.of(checkout.clone) or UNBOUND)
    try:
        if not _logs_have_moved(checkout):
            with Store(old).read() as txn:
                device = _own_device(checkout, txn)
            if device is None:
                return checkout
            checkout = move_old_store(checkout, device)
    except (MemsyncError, OSError):
        # It is damaged or newer, or the disk is full or read-only; or another process moved it.
        binding = checkout.bindings.of(checkout.clone)
        if not binding or not _logs_have_moved(checkout.on(binding)):
            return checkout.in_place()
        checkout = checkout.on(binding)
    with suppress(MemsyncError, OSError), placement.lock_data_folder(checkout):
        _clear_out(checkout)
    return checkout


def move_old_store(checkout: Checkout, device: KeyPair) -> Checkout:
    """Merges the logs of the clone's old store into this device's store, and binds the clone."""
    old = checkout.clone.folder
    with placement.lock_data_folder(checkout) as checkout:
        source = Store(old)
        with source.write() as txn:  # fails before a daemon is stopped, if it is read-only
            team = Log(txn).team
        place = placement.place_for(checkout, team, device)
        target = checkout.on(place)
        with (store := Store(target.store, create=True)).write() as txn:
            placement.start_logs(txn, target, team)
        with _restart_daemon(checkout), source.write() as txn:
            merge_team_log(Log(txn), store, device)
            with store.write() as new:
                merge_private_log(Log(txn, LOCAL), Log(new, target.private_log), device)
                merge_remotes(_old_remotes(checkout, Log(txn), Log(new)), Log(new))
                resolve_git_names(Log(new), checkout)
                private = Author(Log(new, target.private_log), device)
                keep_held_work(Author(Log(new), device), private)
            placement.bind(checkout, place)
            destroy_store(Log(txn), old)
            write_file(old / "FORMAT", MOVED_OUT)
    return target


def move_other_clones(checkout: Checkout, team: bytes) -> None:
    """Moves the old stores of the team's other clones, for a command that must miss none."""
    for root in () if checkout.token else Home(checkout.home).folders_of(team):
        with suppress(MemsyncError):
            if (clone := find_clone(root)).root == root and has_old_store(clone):
                migrate_old_store(checkout._replace(cwd=root, clone=clone))


def is_users_old_store(checkout: Checkout, team: bytes, name: str) -> bool:
    """Whether the clone's old store was written under the same name, with a key since lost.

    It has to be of the team that they are joining, or of a team of one.
    """
    with suppress(MemsyncError):
        if has_old_store(checkout.clone):
            with Store(checkout.clone.folder).read() as txn:
                if Log(txn).team != team:
                    check_may_leave(Log(txn), None)
                return bool(Log(txn, LOCAL).meta.load(b"owner") == name)
    return False


def _logs_have_moved(checkout: Checkout) -> bool:
    old = checkout.clone.folder
    is_marked = (old / "FORMAT").exists() and (old / "FORMAT").read_bytes() == MOVED_OUT
    return Store.exists(checkout.store) and (is_marked or not generations(old))


def _own_device(checkout: Checkout, txn: Txn) -> KeyPair | None:
    """Returns our key, if it has or had a seat in the old store and that is no teammate's."""
    home, log = Home(checkout.home), Log(txn)
    seated = {seat.device for seat in roster_of(log).seats.values()}
    user = home.device() if home.key_file.exists() else None
    device = KeyPair(credentials.decode(checkout.token, "token").seed) if checkout.token else user
    if device is None or device.public not in seated:
        return None
    if checkout.token and user and user.public in seated:
        return None  # it is for the user's own next command to move
    # A store notes the end of each chain that was written through it.
    writers = {rest[1:] for each in (log, Log(txn, LOCAL)) for rest, _ in each.meta.items(b"head")}
    bots = {key for key, _ in log.meta.items(b"pulled")}
    return device if device.public in writers or not writers - bots else None


def _old_remotes(
    checkout: Checkout, old: Log, new: Log
) -> Iterator[tuple[str, remotes.RemoteState]]:
    """Yields the remotes to keep, with a full URL where `git+NAME` means another in this clone.

    A folder that was never ours must not make the team's log go to a new address.
    """
    vouched = Home(checkout.home).allowed_remotes(old.team, checkout)
    full = {
        url: with_target(url, own)
        for url, (_, own) in ambiguous_git_names(new, checkout).items()
        if own
    }
    for name, remote in remotes.load(old).items():
        url = full.get(remote.url, remote.url)
        if vouched is None or url in vouched:
            yield name, remote._replace(url=url)


def _clear_out(checkout: Checkout) -> None:
    """Moves the vault and the counts, and leaves no trace of any entry in git's folder."""
    old = checkout.clone.folder
    write_file(old / "FORMAT", MOVED_OUT)
    for clone in worktrees_of(checkout.clone.anchor, checkout.root):
        notes = checkout._replace(clone=clone).notes
        _move(clone.cache / "agents-1.json", notes / "agents-1.json")
        if clone.cache == checkout.main_cache:
            _move(old / "mirror.json", notes.with_suffix(".mirror.json"))
        for name in _ENTRY_CACHES:
            (clone.cache / name).unlink(missing_ok=True)
    for folder in old.glob("damaged-*"):  # what a repair has kept
        _move(folder, checkout.store / folder.name)
    move_local_files(old, checkout.local)
    for name in os.listdir(old):
        if name.startswith(_DISPOSABLE_PREFIXES):
            _delete(old / name)
    _delete(checkout.home / "repositories" / digest("store", os.fsencode(old), 10).hex())


def _move(source: Path, target: Path) -> None:
    if source.exists():
        make_private_folder(target.parent)
        shutil.move(source, target)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_folder(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _restart_daemon(checkout: Checkout) -> Iterator[None]:
    """Stops the old store's daemon, if it has one, and afterwards starts the new store's."""
    old = checkout.clone.folder
    was_running, listen = _has_daemon(old), read_json_or_empty(old / "daemon.json").get("listen")
    deadline = time.monotonic() + _DAEMON_STOP_TIMEOUT
    while _has_daemon(old) and time.monotonic() < deadline:
        (old / "daemon.stop").touch(0o600)
        wakeup.notify(old)
        time.sleep(0.05)
    yield
    if was_running:
        start = [sys.executable, "-P", "-m", "memsync", "-C", str(checkout.root), "daemon", "start"]
        null = subprocess.DEVNULL
        subprocess.Popen(
            start + (["--listen", listen] if listen else []),
            env=os.environ | {"MEMSYNC_HOME": str(checkout.home)},
            stdin=null,
            stdout=null,
            stderr=null,
            start_new_session=True,
        )


def _has_daemon(folder: Path) -> bool:
    try:
        with locked(folder / "daemon.lock", wait=False):
            return False
    except BlockingIOError:
        return True
