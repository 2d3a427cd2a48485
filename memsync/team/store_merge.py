"""Moves what one store or repository folder holds into another, losing nothing of either.

Every step can be repeated after an interruption.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memsync.brain.catchup import catch_up
from memsync.brain.history import nodes_of, read_revision
from memsync.brain.revision import Revision, carrying
from memsync.brain.view import Credit, View
from memsync.errors import MemsyncError
from memsync.log import keyring
from memsync.log.admission import Intake, admit, set_aside, verify
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.codec import Malformed, digest
from memsync.log.crypto import KeyPair
from memsync.log.damage import damaged
from memsync.log.record import decode, key_id
from memsync.log.roster import roster_of
from memsync.log.store import Store
from memsync.sync import remotes
from memsync.system.files import (
    flush_folder,
    locked,
    make_private_folder,
    remove_folder,
    write_file,
)
from memsync.usage.store import UsageStore
from memsync.usage.uses import UseCounts
from memsync.vault.vault_file import incoming_vaults

_RECORDS_PER_COMMIT = 10_000
_MOVED = b"\0moved"  # this key tells any process that has the file open to close it


def merge_team_log(source: Log, store: Store, device: KeyPair) -> None:
    """Verifies and adds the records, each with the time at which this machine first had it."""
    numbers, intake = source.between(source.tip_ids(), ()), Intake()
    for start in range(0, len(numbers), _RECORDS_PER_COMMIT):
        part = numbers[start : start + _RECORDS_PER_COMMIT]
        with store.write() as txn:
            log = Log(txn)
            admit(log, verify(log, map(source.raw, part), intake), intake)
            if intake.refused:
                raise damaged(f"a record of the team's log is damaged: {intake.reason}")
            for number in part:
                here = log.find((record := source.get(number)).id)
                if record.body and roster_of(log).is_erased(record):  # its copies move in too
                    set_aside(log, record)
                log.set_arrived(here, min(log.arrived(here), source.arrived(number)))
    if len(numbers) != source.last:
        raise damaged("some records of the team's log cannot be found")
    with store.write() as txn:
        log = Log(txn)
        for name, key in source.keys.items():
            if key_id(key) == name and log.keys.get(name) is None:
                keyring.hold(log, key)
        keyring.collect(log, device)
        for rest, value in source.meta.items(b"carried"):  # work that a join has yet to finish
            if log.meta.get(b"carried" + rest) is None:
                log.meta.put(b"carried" + rest, value)


def merge_remotes(source: Iterable[tuple[str, remotes.RemoteState]], log: Log) -> None:
    """Adds the remotes that `log` lacks. One whose name is taken gets a number after it."""
    known = remotes.load(log)
    for name, remote in source:
        if all(each.url != remote.url for each in known.values()):
            names = (name, *(f"{name[:60]}-{n}" for n in range(2, len(known) + 3)))
            known[next(each for each in names if each not in known)] = remote
    remotes.save(log, known)


def merge_private_log(source: Log, target: Log, device: KeyPair) -> None:
    """Copies a private log's revisions. Its records cannot move, as each log has its own key."""
    found = []
    try:
        for number, raw in source.since(0):
            if not (record := decode(raw)).hollow:
                found.append((*read_revision(source, record), source.arrived(number)))
    except Malformed as error:
        raise damaged(f"a private record is damaged: {error}") from None
    if target.meta.get(b"owner") is None and (owner := source.meta.get(b"owner")):
        target.meta.put(b"owner", owner)
    copy_revisions(found, Author(target, device))


def copy_revisions(revisions: Iterable[tuple[Revision, Credit, int]], author: Author) -> None:
    """Writes the revisions that the author's log lacks, keeping their credit and arrival time."""
    catch_up(view := View(author.log))
    held: dict[str, set[bytes]] = {}
    for each, credit, learned in revisions:
        if each.entry not in held:
            held[each.entry] = {node.id for _, node in nodes_of(view, each.entry)}
        if each.id not in held[each.entry]:
            held[each.entry].add(each.id)
            body = {**carrying(each), "via": credit.via, "time": credit.time}
            body |= {"author": credit.claimed} if credit.claimed else {}
            author.log.set_arrived(author.write("revision", body), learned)
    catch_up(view)


def destroy_store(log: Log, folder: Path) -> None:
    """Deletes a store's data from inside a write, so that no process can write to it after us."""
    for file in folder.glob("log-*.mdb"):
        with suppress(PermissionError):  # on Windows, the last process to close it deletes it
            file.unlink()
    log.txn.table(b"").put(_MOVED)
    flush_folder(folder)


def move_local_files(source: Path, target: Path) -> None:
    """Moves a repository's vault, counts and capture queue."""
    make_private_folder(target)
    vaults = [source / "vault", *incoming_vaults(source)]
    for file in filter(os.path.exists, vaults):
        with locked(source / "vault.lock"), locked(target / "vault.lock"):
            # The vault merges them when it is next opened, since a keyring may be locked now.
            data = file.read_bytes()
            name = f"vault-incoming-{digest('vault', data, 4).hex()}"
            write_file(target / (name if (target / "vault").exists() else "vault"), data)
            file.unlink()
    UseCounts(target).absorb(UseCounts(source))
    if Store.exists(source / "usage"):
        made = os.stat(source / "usage" / "FORMAT").st_mtime_ns.to_bytes(8)
        try:
            UsageStore(target).absorb(
                UsageStore(source), digest("usage", made + os.fsencode(source))
            )
        except MemsyncError as error:
            if error.code != "damaged_store":
                raise
            shutil.move(source / "usage", target / f"damaged-usage-{os.urandom(4).hex()}")
    for file in source.glob("capture/*.*"):
        make_private_folder(target / "capture")
        shutil.move(file, target / "capture" / file.name)
    for name in ("uses", "usage", "capture"):
        remove_folder(source / name)
